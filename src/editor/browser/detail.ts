import { unfinished, type EventFilter, type EventRow, type ShowAnswer } from '../../core/browse/api.js';
import { messageOf } from '../../core/faults.js';
import { button, element, note, showOutcome } from '../widgets.js';
import { type Action, actions } from './actions.js';
import { deliveryCard, idsOf } from './delivery.js';
import { redraw, text, titleOf, viewer } from './parts.js';
import { request } from './requests.js';
import { timelineOf } from './timeline.js';

export interface DetailListener {
  act(action: Action, filter: EventFilter): Promise<void>;
  reveal(canvasId: string): void;
}

function keysHelp(): JQuery {
  const keys = [
    ['/', text('keys.search')],
    ['↑ ↓', text('keys.move')],
    ['n', text('keys.newest')],
    ['t', text('timeline.label')],
  ]
    .concat(Object.entries(actions).map(([action, { key }]) => [key, text(`${action}.label`)]))
    .concat([
      ['Shift', text('keys.all')],
      ['Esc', text('close')],
    ]);
  const items = keys.flatMap(([key, words]) => [
    element('dt').append(element('kbd', '', key)),
    element('dd', '', words),
  ]);
  return element('div', 'sfb-empty').append(element('p', '', text('choose')), element('dl', 'sfb-pairs').append(items));
}

/** One event: what has become of it, its message, and its record's timeline. */
export class Detail {
  private readonly help = keysHelp();
  private readonly heading = element('div', 'sfb-heading');
  private readonly buttons = new Map(
    Object.entries(actions).map(([name, { icon, key }]) => {
      const made = button(icon, text(`${name}.label`), () => void this.act(name as Action));
      return [name as Action, made.attr({ 'aria-keyshortcuts': key, title: text('key', { key }) })];
    }),
  );
  private readonly tabs = [false, true].map((isTimeline) =>
    element('button', '', text(isTimeline ? 'timeline.label' : 'event'))
      .attr({ type: 'button', role: 'tab' })
      .on('click', () => this.showTimeline(isTimeline)),
  );
  private readonly tabBar = element('div', 'sfb-tabs').attr('role', 'tablist').append(this.tabs);
  private readonly deliveries = element('div');
  private readonly message = element('div');
  private readonly eventPane = element('div', 'sfb-pane').append(this.deliveries, this.message);
  private readonly timelinePane = element('div', 'sfb-pane');
  private readonly content = element('div', 'sfb-detail-content').append(
    this.heading,
    element('div', 'sfb-buttons').append([...this.buttons.values()]),
    this.tabBar,
    this.eventPane,
    this.timelinePane,
  );
  readonly element = element('section', 'sfb-detail')
    .attr('aria-label', text('event'))
    .append(this.help, this.content.hide());
  private row: EventRow | undefined;
  /** The list's selection, which a click in the timeline leaves behind. */
  private selectedId: string | undefined;
  private isSettled = false;
  private wantsTimeline = false;
  private loading: AbortController | undefined;
  private loadingTimeline: AbortController | undefined;

  constructor(private readonly listener: DetailListener) {}

  /** Called with the list's selection, whenever that may have changed. */
  select(row: EventRow | undefined): void {
    const isOther = row?.id !== this.selectedId;
    this.selectedId = row?.id;
    if (isOther) this.open(row);
    else if (row && row.id === this.row?.id && row.outcome !== this.row.outcome) void this.refresh(true);
  }

  /** Does nothing if the action does not apply. */
  async act(action: Action): Promise<void> {
    const { row } = this;
    if (row && (action === 'download' || row.changes.includes(action)))
      await this.listener.act(action, { ids: [row.id] });
  }

  showTimeline(wanted = !this.wantsTimeline): void {
    const { row } = this;
    this.wantsTimeline = wanted;
    const isShown = wanted && row?.recordId !== undefined;
    this.tabBar.toggle(row?.recordId !== undefined);
    this.tabs.forEach((tab, index) => tab.attr('aria-selected', String(Boolean(index) === isShown)));
    this.eventPane.toggle(!isShown);
    this.timelinePane.toggle(isShown);
    this.loadingTimeline?.abort();
    if (!isShown) return;
    const { signal } = (this.loadingTimeline = new AbortController());
    const open = (other: EventRow): void => {
      this.wantsTimeline = false;
      this.open(other);
      this.tabs[0]!.trigger('focus');
    };
    const erase = (): void => void this.listener.act('erase', { recordId: row.recordId });
    void showOutcome(this.timelinePane, async () => [
      ...(await timelineOf(row, open, signal)),
      button('trash', text('erase.record'), erase),
    ]);
  }

  /** Called every second, and `atOnce` after a change. */
  async refresh(atOnce = false): Promise<void> {
    const { row } = this;
    if (!row || (!atOnce && (this.isSettled || this.loading))) return;
    this.loading?.abort();
    const { signal } = (this.loading = new AbortController());
    try {
      this.draw(row, await request('show', { id: row.id }, signal));
    } catch (error) {
      if (!signal.aborted) redraw(this.deliveries, messageOf(error), () => note('error', messageOf(error)));
    }
    if (!signal.aborted) this.loading = undefined;
  }

  stop(): void {
    this.loading?.abort();
    this.loading = undefined;
    this.loadingTimeline?.abort();
  }

  private open(row: EventRow | undefined): void {
    this.stop();
    this.row = row;
    this.isSettled = false;
    this.help.toggle(!row);
    this.content.toggle(Boolean(row));
    for (const place of [this.deliveries, this.message]) redraw(place, undefined, () => []);
    if (!row) return;
    this.heading
      .empty()
      .append(
        element('h3', '', titleOf(row)),
        element('div', 'sfb-hint', `${new Date(row.time).toLocaleString()} · ${row.channel}`),
      );
    this.offer(row);
    this.showTimeline(this.wantsTimeline);
    void this.refresh(true);
  }

  private draw(row: EventRow, { message, deliveries }: ShowAnswer): void {
    const own = deliveries.find(({ id }) => id === row.id);
    const ownFirst = deliveries.toSorted((one, other) => Number(other === own) - Number(one === own));
    const hasMoved = own?.outcome !== this.row?.outcome;
    this.offer((this.row = own ?? { ...row, changes: [] }));
    if (hasMoved && own) this.showTimeline(this.wantsTimeline);
    this.isSettled = deliveries.every(({ outcome }) => !unfinished.includes(outcome));
    redraw(this.deliveries, ownFirst, () =>
      message
        ? ownFirst.map((each) => deliveryCard(each, (id) => this.listener.reveal(id)))
        : note('plain', text('gone')),
    );
    redraw(this.message, message, () => (message ? [viewer(message), idsOf(message)] : []));
  }

  private offer({ changes }: EventRow): void {
    for (const [action, made] of this.buttons) made.toggle(action === 'download' || changes.includes(action));
  }
}
