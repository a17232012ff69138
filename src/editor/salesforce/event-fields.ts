import type { EventField, EventShape } from '../../salesforce/catalogue/entries.js';
import type { Form } from '../form.js';
import { textOf } from '../text.js';
import { copyButton, element, icon, note, showOutcome } from '../widgets.js';
import { askOrg } from './catalogue.js';
import { typedChannel } from './channel-note.js';

const text = textOf('salesforce-out');
/** Each look-up is an API call, so none is made while the user is still typing. */
const typingPauseMs = 400;

function fieldRow({ name, label, type, length, required }: EventField): JQuery {
  return element('tr').append(
    element('td', 'sfb-code', name).attr('title', label),
    element('td', '', length ? `${type} (${length})` : type),
    element('td').append(
      required ? element('span').attr('aria-label', text('fields.required')).append(icon('check')) : [],
    ),
  );
}

function fieldTable({ fields, sample }: EventShape): JQuery[] {
  const headings = ['name', 'type', 'required'].map((column) => element('th', '', text(`fields.${column}`)));
  const table = element('table').append(element('tr').append(headings), fields.map(fieldRow));
  return [
    element('div', 'sfb-table').append(table),
    copyButton(text('fields.copy'), () => JSON.stringify(sample, null, 2)),
  ];
}

/** Shows what `msg.payload` may hold. `source` gives a note to show, or a way to ask the org, or nothing. */
export function showFields(
  form: Form,
  properties: string[],
  source: () => JQuery | (() => Promise<EventShape>) | undefined,
): void {
  const place = form.part('.sfb-fields');
  let timer: number | undefined;
  form.watch(properties, () => {
    clearTimeout(timer);
    const shown = source();
    place.empty();
    if (typeof shown !== 'function') place.append(shown ?? []);
    else if (RED.nodes.node(form.text('org'))) {
      const load = async (): Promise<JQuery[]> => fieldTable(await shown());
      timer = setTimeout(() => form.isOpen && void showOutcome(place, load), typingPauseMs);
    }
  });
}

export function addEventFields(form: Form): void {
  showFields(form, ['org', 'channel', 'channelType'], () => {
    const { channel, problem } = typedChannel(form);
    if (problem) return note('error', problem);
    if (channel?.kind === 'generic') return note('plain', text('fields.generic'));
    if (channel && channel.kind !== 'platformEvent') return note('error', text('fields.notPublishable'));
    return channel && (() => askOrg<EventShape>(form, 'event-fields', { channel: channel.name }));
  });
}
