import type { EventFilter } from '../../core/browse/api.js';
import { messageOf } from '../../core/faults.js';
import type { RunningNodes } from '../../node-red/admin/replies.js';
import { ask } from '../admin.js';
import { button, element, note } from '../widgets.js';
import { act, type Action, actions } from './actions.js';
import { Detail } from './detail.js';
import { FilterBar, isSource, type Opening } from './filter-bar.js';
import { LiveList } from './live-list.js';
import { text } from './parts.js';
import { play } from './play.js';

const refreshMs = 1000;

/** The content of the tray. It lasts while the tray is closed, so that a user can mend the flow and come back. */
export class EventBrowser {
  private readonly filters = new FilterBar(() => this.filterChanged());
  private readonly detail = new Detail({ act: (...given) => this.act(...given), reveal: (id) => this.close(id) });
  private readonly events: LiveList = new LiveList({
    filter: () => this.filters.filter,
    whyEmpty: () => this.filters.whyEmpty(),
    onSelect: (row) => this.detail.select(row),
  });
  private readonly result = element('div', 'sfb-result').attr('role', 'status');
  private readonly file = element('input').attr({ type: 'file', accept: '.jsonl,.ndjson,.json,.txt', hidden: '' });
  readonly element = element('div', 'sfb-browser')
    .attr('tabindex', -1)
    .append(
      this.filters.element,
      element('div', 'sfb-panes').append(this.events.element, this.detail.element),
      this.result,
    );
  readonly footer = element('div', 'sfb-browser-footer sfb-buttons').append(
    this.events.summary,
    element('div', 'sfb-buttons')
      .attr({ role: 'group', 'aria-label': text('all') })
      .append(
        element('span', '', `${text('all')}:`),
        Object.entries(actions).map(([name, { icon }]) =>
          button(icon, text(`${name}.label`), () => void this.actOnAll(name as Action)),
        ),
      ),
    button('upload', text('play.label'), () => void this.file.trigger('click')).addClass('sfb-play'),
    this.file,
  );
  private timer: number | undefined;
  private shown = new AbortController();
  private isActing = false;

  /** @param close Closes the tray, and then shows a node if one is given. */
  constructor(private readonly close: (canvasId?: string) => void) {
    const onKeyDown = (event: KeyboardEvent): void => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !this.onKey(event)) return;
      event.preventDefault();
      event.stopPropagation();
    };
    for (const part of [this.element, this.footer]) part[0]!.addEventListener('keydown', onKeyDown);
    this.file.on('change', () => void this.playFile());
  }

  /** Without a filter, the last one stays, and so does the selection. */
  start(opening: Opening | undefined): void {
    if (opening || this.timer === undefined) this.filters.set(opening ?? {});
    clearInterval(this.timer);
    this.timer = setInterval(() => document.hidden || this.refresh(), refreshMs);
    this.shown = new AbortController();
    this.report(undefined);
    this.refresh(true);
    ask<RunningNodes>('health').then(
      ({ nodes }) => this.filters.listNodes(nodes),
      () => undefined,
    );
  }

  focus(): void {
    (this.events.list.selected ? this.events.list.element : this.filters.search).trigger('focus');
  }

  stop(): void {
    clearInterval(this.timer);
    this.shown.abort();
    this.events.stop();
    this.detail.stop();
  }

  private refresh(atOnce = false): void {
    void this.events.refresh(atOnce);
    void this.detail.refresh(atOnce);
  }

  private filterChanged(): void {
    if (!this.isActing) this.report(undefined);
    void this.events.restart();
  }

  /** Says whether the key has been used. */
  private onKey({ key, target, shiftKey }: KeyboardEvent): boolean {
    const { filters, events, detail } = this;
    const action = (Object.keys(actions) as Action[]).find((name) => actions[name].key === key.toLowerCase());
    if (key === 'Escape') this.close();
    else if (target === filters.search[0] && (key === 'Enter' || key === 'ArrowDown')) void this.toFirstRow();
    else if ($(target!).is('input, select')) return false;
    else if (key === '/') filters.search.trigger('focus').trigger('select');
    else if (key === 'n') void events.toNewest();
    else if (key === 't') detail.showTimeline();
    else if (action) void (shiftKey ? this.actOnAll(action) : detail.act(action));
    // In the event's own pane, the arrow keys scroll.
    else return (key.length === 1 || $(target!).closest('.sfb-pane').length === 0) && events.list.move(key);
    return true;
  }

  private async toFirstRow(): Promise<void> {
    const { list } = this.events;
    this.filters.apply();
    await this.events.ready();
    if (list.rows.length === 0) return;
    list.element.trigger('focus');
    list.select(0);
  }

  /** What has been typed counts, though the list may not show it yet. */
  private actOnAll(action: Action): Promise<void> {
    this.filters.apply();
    return this.act(action, this.filters.filter);
  }

  private act(action: Action, filter: EventFilter): Promise<void> {
    return this.alone(async () => {
      await act(action, filter, (line) => this.report(line), this.shown.signal);
      if (action === 'erase') this.detail.showTimeline(false);
    });
  }

  private playFile(): Promise<void> {
    const file = (this.file[0] as HTMLInputElement).files?.[0];
    this.file.val('');
    return this.alone(async () => {
      const sources = (await ask<RunningNodes>('health')).nodes.filter(isSource);
      const nodeId = file && (await play(file, sources, this.filters.filter.nodeId, (line) => this.report(line)));
      if (nodeId) this.filters.set({ nodeId });
    });
  }

  private async alone(work: () => Promise<void>): Promise<void> {
    if (this.isActing) return;
    const { signal } = this.shown;
    this.isActing = true;
    await work().catch((error: unknown) => this.report(signal.aborted ? undefined : note('error', messageOf(error))));
    this.isActing = false;
    if (signal.aborted) return;
    // A button that no longer applies disappears, and would take the focus with it.
    if (!$(document.activeElement!).is('input, select')) this.events.list.element.trigger('focus');
    this.refresh(true);
  }

  private report(line: JQuery | undefined): void {
    this.result.empty().append(line ?? []);
  }
}
