import { standings, type EventFilter, type Standing } from '../../core/browse/api.js';
import type { RunningNode } from '../../node-red/admin/replies.js';
import { element, icon } from '../widgets.js';
import { labelOf, linkButton, text } from './parts.js';

export interface Opening {
  /** The running id of a source or an output. */
  nodeId?: string | undefined;
  outcome?: Standing | undefined;
  text?: string | undefined;
}

const typingMs = 250;
const periodsMs = { quarter: 900_000, hour: 3_600_000, day: 86_400_000 };
const troubles: Standing[] = ['retrying', 'parked', 'unconfirmed', 'refused'];

function option(value: string, label: string): JQuery {
  return element('option', '', label).attr('value', value);
}

function field(tag: 'input' | 'select', name: string, type?: string): JQuery {
  return element(tag, `sfb-filter-${name}`).attr({ 'aria-label': text(`filter.${name}`), type: type ?? null });
}

/** The search field and the filters. */
export class FilterBar {
  readonly search = field('input', 'text', 'search').attr({ placeholder: text('filter.hint'), spellcheck: 'false' });
  private readonly node = field('select', 'node');
  private readonly outcome = field('select', 'outcome').append(
    option('', text('filter.anyOutcome')),
    option(troubles.join(), text('filter.troubles')),
    standings.map((standing) => option(standing, text(`outcome.${standing}`))),
  );
  private readonly period = field('select', 'period').append(
    ['', ...Object.keys(periodsMs), 'between'].map((name) => option(name, text(`filter.periods.${name || 'any'}`))),
  );
  private readonly from = field('input', 'from', 'datetime-local').attr('step', 1);
  private readonly to = field('input', 'to', 'datetime-local').attr('step', 1);
  private readonly between = element('div', 'sfb-between').append(
    element('label', '', text('filter.from')).append(this.from),
    element('label', '', text('filter.to')).append(this.to),
  );
  readonly element = element('div', 'sfb-filters').append(
    element('div', 'sfb-search').append(icon('search'), this.search),
    this.node,
    this.outcome,
    this.period,
    this.between,
  );
  /** It stays the same until a field changes, so that the runtime can go on from its last search. */
  filter: EventFilter = {};
  private nodes: RunningNode[] = [];
  private typing: number | undefined;

  constructor(private readonly onChange: () => void) {
    // A field with a date and no time has no value, so both start with a whole one.
    this.period.on('change', () => {
      const today = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
      this.from.val((_index, value) => value || `${today}T00:00:00`);
      this.to.val((_index, value) => value || `${today}T23:59:59`);
    });
    this.element.on('change', 'select, [type=datetime-local]', () => this.apply());
    this.search.on('input', () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.apply(), typingMs);
    });
  }

  set({ nodeId = '', outcome, text: searched = '' }: Opening): void {
    this.listNodes(this.nodes, nodeId);
    this.search.val(searched);
    this.outcome.val(outcome ?? '');
    this.period.val('');
    this.apply();
  }

  /** A node that is not running stays in the list for as long as it is chosen. */
  listNodes(nodes: RunningNode[], chosen = this.filter.nodeId ?? ''): void {
    this.nodes = nodes;
    const group = (name: string, some: RunningNode[]): JQuery[] => {
      const options = some.map(({ id, subject }) => {
        const label = labelOf(id);
        return option(id, label.includes(subject) ? label : `${label} · ${subject}`);
      });
      return some.length === 0 ? [] : [element('optgroup').attr('label', text(name)).append(options)];
    };
    this.node.empty().append(
      option('', text('filter.anyNode')),
      chosen && !nodes.some(({ id }) => id === chosen) ? option(chosen, labelOf(chosen)) : [],
      group('filter.sources', nodes.filter(isSource)),
      group(
        'filter.outputs',
        nodes.filter((node) => !isSource(node)),
      ),
    );
    this.node.val(chosen);
  }

  /** Says whether the filter has changed. */
  apply(): boolean {
    clearTimeout(this.typing);
    const period = String(this.period.val());
    const timeIn = (input: JQuery): number | undefined =>
      (period === 'between' && new Date(String(input.val())).getTime()) || undefined;
    const [from, to] = [timeIn(this.from), timeIn(this.to)];
    const before = JSON.stringify(this.filter);
    const periodMs = periodsMs[period as keyof typeof periodsMs] as number | undefined;
    this.between.toggle(period === 'between');
    this.filter = {
      text: String(this.search.val()).trim() || undefined,
      nodeId: String(this.node.val() ?? '') || undefined,
      outcome: this.outcome.val() ? (String(this.outcome.val()).split(',') as Standing[]) : undefined,
      from: periodMs ? Math.floor((Date.now() - periodMs) / 60_000) * 60_000 : from,
      // The field ends with a whole second.
      to: to && to + 999,
    };
    if (JSON.stringify(this.filter) === before) return false;
    this.onChange();
    return true;
  }

  /** What to say in place of an empty list. */
  whyEmpty(): JQuery[] {
    const { nodeId, ...others } = this.filter;
    const node = this.nodes.find(({ id }) => id === nodeId);
    const isNarrowed = Object.values(others).some(Boolean);
    const lines = [element('p', '', text(isNarrowed ? 'empty.noMatch' : 'empty.none'))];
    if (node && (!isSource(node) || node.subject.startsWith('/boomi/')))
      lines.push(element('p', '', text('empty.notJournalled')));
    const widen = (): void => this.set({ text: others.text });
    if (nodeId ?? others.outcome ?? others.from ?? others.to) lines.push(linkButton(text('empty.widen'), widen));
    return lines;
  }
}

export function isSource({ type }: RunningNode): boolean {
  return type.endsWith('-in');
}
