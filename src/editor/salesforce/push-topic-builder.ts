import { type Channel, leafOf } from '../../salesforce/channel.js';
import { pushTopicClash } from '../checks/clashes.js';
import { type Form, isVariable, select } from '../form.js';
import { textOf } from '../text.js';
import { note } from '../widgets.js';
import { entryOf } from './catalogue.js';
import { typedChannel } from './channel-note.js';
import { soqlGrammar } from './grammar.js';
import {
  blank,
  type Definition,
  knownProblems,
  mapOperations,
  operationNames,
  savedPushTopic,
} from './push-topic-definition.js';

const text = textOf('salesforce-in');

/** Edits the node's `pushTopic`, checks it as the user types, and keeps the channel in step with its name. */
export class PushTopicBuilder {
  private readonly enabled: JQuery;
  private readonly section: JQuery;
  /** The channel names another topic for now, perhaps by a typo, so the definition applies again if that is undone. */
  private isSetAside = false;
  /** The channel's `?filter`, which outlasts a name that is half typed. */
  private filter = '';

  constructor(private readonly form: Form) {
    this.enabled = form.part('#sfb-topic-enabled');
    this.section = form.part('.sfb-topic');
    const saved = savedPushTopic(form.node);
    this.enabled.prop('checked', saved !== undefined);
    this.fill(saved ?? blank);
    this.enabled.on('change', () => void this.toggled());
    this.section.on('input change', () => this.refresh());
    this.input('name').on('input', () => this.nameChannel());
    form.watch(['org', 'channel'], () => this.followChannel());
  }

  startNew(): void {
    this.fill(blank);
    this.isSetAside = false;
    this.filter = '';
    this.enabled.prop('checked', true);
    this.form.set('channel', '');
    this.refresh();
    this.input('name').trigger('focus');
  }

  save(): void {
    const definition = this.definition();
    const { node } = this.form;
    if (JSON.stringify(definition) !== JSON.stringify(savedPushTopic(node))) node.pushTopic = definition ?? null;
  }

  private input(name: string): JQuery {
    return this.form.part(`#sfb-topic-${name}`);
  }

  private fill({ name, query, operations, notifyForFields }: Definition): void {
    this.input('name').val(name);
    this.input('query').val(query);
    select(this.input('notifyForFields'), notifyForFields);
    for (const operation of operationNames) {
      const value = operations[operation];
      // A variable shows as a half-ticked box, and is kept until the box is clicked.
      const state = { checked: value === true, indeterminate: typeof value === 'string' };
      this.input(operation).prop(state).attr('value', String(value));
    }
  }

  private definition(): Definition | undefined {
    if (!this.enabled.prop('checked')) return undefined;
    const operations = mapOperations((operation) => {
      const box = this.input(operation);
      return box.prop('indeterminate') ? String(box.val()) : box.is(':checked');
    });
    return {
      name: String(this.input('name').val()),
      query: String(this.input('query').val()),
      operations,
      notifyForFields: String(this.input('notifyForFields').val()),
    };
  }

  /** Taking over a topic that the org already has starts from its own definition, never from another topic's. */
  private async toggled(): Promise<void> {
    this.isSetAside = false;
    const { channel } = typedChannel(this.form);
    const typed = this.definition();
    const isOtherTopic = typed && channel && !this.namesTopicOf(channel);
    if (isOtherTopic) this.fill({ ...blank, name: leafOf(channel) });
    this.refresh();
    if (!isOtherTopic) return;
    const existing = await entryOf(this.form, channel.name).then(
      (entry) => entry?.pushTopic ?? { ...typed, name: leafOf(channel) },
      () => undefined,
    );
    if (existing && this.definition()?.query === '') this.fill(existing);
    this.refresh();
  }

  private namesTopicOf(channel: Channel): boolean {
    const name = String(this.input('name').val()).trim();
    return isVariable(name) || channel.name.toLowerCase() === `/topic/${name.toLowerCase()}`;
  }

  private nameChannel(): void {
    const name = String(this.input('name').val()).trim();
    this.form.set('channel', /^\w+$/.test(name) ? `/topic/${name}${this.filter}` : '');
  }

  /** The definition must not come to overwrite another topic, just because the user chose that one as the channel. */
  private followChannel(): void {
    const { channel } = typedChannel(this.form);
    if (channel) this.filter = channel.subscription.slice(channel.name.length);
    if (channel && (this.isSetAside || this.definition())) {
      this.isSetAside = !this.namesTopicOf(channel);
      this.enabled.prop('checked', !this.isSetAside);
    }
    this.refresh();
  }

  private refresh(): void {
    const definition = this.definition();
    const offered = definition !== undefined || typedChannel(this.form).channel?.kind === 'pushTopic';
    this.form.part('.sfb-topic-offer').toggle(offered);
    this.section.toggle(definition !== undefined);
    const dropped = text('pushTopic.dropped', { name: this.input('name').val() });
    this.form
      .part('.sfb-topic-dropped')
      .empty()
      .append(this.isSetAside ? note('warning', dropped) : []);
    const grammar = definition && soqlGrammar(() => this.refresh());
    const problems = definition ? knownProblems(definition, grammar) : [];
    const clash = pushTopicClash(this.form.node, { org: this.form.text('org'), pushTopic: definition });
    if (clash) problems.push({ field: 'name', message: clash });
    for (const name of ['name', 'query', 'notifyForFields']) {
      const isWrong = problems.some(({ field }) => field === name);
      this.input(name).toggleClass('input-error', isWrong);
    }
    const notes = problems.map(({ message }) => note('error', message));
    const place = this.form.part('.sfb-topic-problems').empty().append(notes);
    if (!definition || !grammar || problems.length > 0) return;
    const verdict = note('good', text('pushTopic.valid')).appendTo(place);
    if (definition.name === savedPushTopic(this.form.node)?.name) return;
    entryOf(this.form, `/topic/${definition.name.trim()}`).then(
      (entry) => entry && verdict.after(note('warning', text('pushTopic.exists'))),
      () => {},
    );
  }
}
