import type { EventFilter, EventRow } from '../../core/browse/api.js';
import { messageOf } from '../../core/faults.js';
import { button, element, note } from '../widgets.js';
import { EventList } from './list.js';
import { eventCount, redraw, text } from './parts.js';
import { request } from './requests.js';

export interface LiveListener {
  filter(): EventFilter;
  whyEmpty(): JQuery[];
  onSelect(row: EventRow | undefined): void;
}

const rowsPerPage = 50;
/** A search may keep the runtime busy for this share of the time. */
const busyShare = 0.1;

/** Keeps the list up to date. While the user reads it, its rows stay in place and only their outcomes change. */
export class LiveList {
  readonly list = new EventList({ onSelect: (row) => this.listener.onSelect(row), onNearEnd: () => void this.more() });
  readonly summary = element('span', 'sfb-summary').attr('role', 'status');
  private readonly newer = button('arrow-up', text('newer'), () => this.toNewest()).addClass('sfb-newer');
  private readonly problems = element('div', 'sfb-problems');
  private readonly empty = element('div', 'sfb-empty');
  readonly element = element('div', 'sfb-list').append(this.problems, this.newer.hide(), this.list.element, this.empty);
  private cursor: string | undefined;
  private asking = new AbortController();
  private searching: Promise<void> | undefined;
  private isPaging = false;
  private isWatching = false;
  private searchDue = 0;

  constructor(private readonly listener: LiveListener) {}

  /** The filter has changed. */
  restart(): Promise<void> {
    this.stop();
    this.cursor = undefined;
    this.list.select(undefined);
    this.element.attr('aria-busy', 'true');
    this.summary.text(text('searching'));
    return (this.searching = this.search(true));
  }

  toNewest(): Promise<void> {
    this.list.element.trigger('focus');
    return this.restart();
  }

  /** Resolves when the rows are those of the present filter. */
  async ready(): Promise<void> {
    if (this.element.attr('aria-busy')) await this.searching;
  }

  stop(): void {
    this.asking.abort();
    this.asking = new AbortController();
    this.searching = undefined;
  }

  /** Called every second, and `atOnce` after a change. */
  async refresh(atOnce = false): Promise<void> {
    if (!this.searching && (atOnce || Date.now() >= this.searchDue)) this.searching = this.search(false);
    if (this.list.isInUse && !this.isWatching && !this.element.attr('aria-busy')) await this.watch();
  }

  private async search(isNew: boolean): Promise<void> {
    const { list } = this;
    const { signal } = this.asking;
    const started = Date.now();
    try {
      const { events, cursor, problems } = await request(
        'search',
        { filter: this.listener.filter(), limit: rowsPerPage },
        signal,
      );
      const isHeld = !isNew && list.isInUse;
      const shown = new Set(list.rows.map(({ id }) => id));
      this.newer.toggle(isHeld && events.slice(0, list.rows.length).some(({ id }) => !shown.has(id)));
      if (isNew) list.element.scrollTop(0);
      if (!isHeld) this.cursor = cursor;
      this.show(isHeld ? list.rows : events, problems);
    } catch (error) {
      if (signal.aborted) return;
      // Rows that stayed would pass for current ones.
      this.cursor = undefined;
      this.show([], [messageOf(error)]);
    }
    this.element.removeAttr('aria-busy');
    // The first search is the slow one: the runtime remembers what it has found.
    this.searchDue = isNew ? 0 : started + (Date.now() - started) / busyShare;
    this.searching = undefined;
  }

  private async watch(): Promise<void> {
    const ids = this.list.watched.map(({ id }) => id);
    if (ids.length === 0) return;
    this.isWatching = true;
    const answer = await request('search', { filter: { ids }, limit: ids.length }, this.asking.signal).catch(
      () => undefined,
    );
    this.isWatching = false;
    if (!answer || answer.problems.length > 0) return;
    const fresh = new Map(answer.events.map((row) => [row.id, row]));
    // The fields stay as they are, with the searched one first.
    const updated = (row: EventRow): EventRow | [] =>
      !ids.includes(row.id) ? row : fresh.has(row.id) ? { ...fresh.get(row.id)!, fields: row.fields } : [];
    this.show(this.list.rows.flatMap(updated));
  }

  private async more(): Promise<void> {
    const { cursor } = this;
    if (cursor === undefined || this.isPaging) return;
    this.isPaging = true;
    const { signal } = this.asking;
    try {
      const answer = await request('search', { filter: this.listener.filter(), limit: rowsPerPage, cursor }, signal);
      if (cursor !== this.cursor) return;
      this.cursor = answer.cursor;
      this.show(this.list.rows.concat(answer.events), answer.problems);
    } catch (error) {
      if (!signal.aborted) this.show(this.list.rows, [messageOf(error)]);
    } finally {
      this.isPaging = false;
    }
  }

  private show(rows: EventRow[], problems: string[] = []): void {
    const { listener } = this;
    this.list.show(rows);
    const isEmpty = rows.length === 0 && problems.length === 0;
    redraw(this.problems, problems, () => problems.map((problem) => note('error', problem)));
    redraw(this.empty, isEmpty && listener.filter(), () => (isEmpty ? listener.whyEmpty() : []));
    const summary = this.cursor === undefined ? eventCount(rows.length) : text('newest', { number: rows.length });
    if (this.summary.text() !== summary) this.summary.text(summary);
  }
}
