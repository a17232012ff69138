import type { EventRow } from '../../core/browse/api.js';
import { element } from '../widgets.js';
import { badge, labelOf, redraw, text, timeElement, titleOf } from './parts.js';

/** Rows must not move away under a pointer that is about to click. */
const pointerRestMs = 1500;
const nearEndPixels = 300;

export interface ListListener {
  onSelect(row: EventRow | undefined): void;
  onNearEnd(): void;
}

function drawRow(row: EventRow): JQuery[] {
  const { outcome, recordId, serviceId, fields, error } = row;
  const words = fields.map(([name, value]) => (name ? `${name}: ${value}` : value)).join(', ');
  return [
    element('div', 'sfb-row-top').append(
      badge(outcome),
      element('b', '', titleOf(row)),
      element('span', 'sfb-row-id', recordId ?? serviceId),
      timeElement(row.time),
    ),
    element('div', 'sfb-row-line').append(
      element('span', 'sfb-row-node', labelOf(row.nodeId)),
      element('span', '', words),
    ),
    ...(error && outcome !== 'done' ? [element('div', 'sfb-row-line sfb-row-error', error)] : []),
  ];
}

/** The rows, of which one can be selected with the pointer or the keyboard. */
export class EventList {
  readonly element = element('div', 'sfb-rows').attr({ role: 'listbox', tabindex: 0, 'aria-label': text('title') });
  rows: EventRow[] = [];
  selected: EventRow | undefined;
  private elements = new Map<string, JQuery>();
  private pointerMoved = 0;

  constructor(private readonly listener: ListListener) {
    this.element
      .on('click', '[role=option]', ({ currentTarget }) => this.select($(currentTarget as HTMLElement).index()))
      .on('pointermove', () => void (this.pointerMoved = Date.now()))
      .on('pointerleave', () => void (this.pointerMoved = 0))
      .on('scroll', () => {
        const { scrollTop, clientHeight, scrollHeight } = this.element[0]!;
        if (scrollTop > 0 && scrollHeight - scrollTop - clientHeight < nearEndPixels) listener.onNearEnd();
      });
  }

  /** Whether the user is reading these rows, so that new ones must wait. */
  get isInUse(): boolean {
    const isPointedAt = this.rows.length > 0 && Date.now() - this.pointerMoved < pointerRestMs;
    return this.selected !== undefined || this.element.scrollTop()! > 0 || isPointedAt;
  }

  /** The rows that are in sight, and the selected one. */
  get watched(): EventRow[] {
    const { top, bottom } = this.element[0]!.getBoundingClientRect();
    return this.rows.filter((row) => {
      const box = this.elements.get(row.id)![0]!.getBoundingClientRect();
      return row === this.selected || (box.bottom > top && box.top < bottom);
    });
  }

  show(rows: EventRow[]): void {
    const known = this.elements;
    const isSameOrder = this.rows.every(({ id }, at) => rows[at]?.id === id);
    this.elements = new Map();
    if (!isSameOrder) this.element.children().detach();
    for (const row of rows) {
      const made = known.get(row.id) ?? element('div', 'sfb-row').attr({ role: 'option', id: `sfb-${row.id}` });
      redraw(made, row, () => drawRow(row));
      this.elements.set(row.id, made);
      if (!made[0]!.isConnected) this.element.append(made);
    }
    this.rows = rows;
    this.mark(rows.find(({ id }) => id === this.selected?.id));
  }

  select(index: number | undefined): void {
    const row = index === undefined ? undefined : this.rows[Math.max(0, Math.min(index, this.rows.length - 1))];
    this.mark(row);
    if (row) this.elements.get(row.id)![0]!.scrollIntoView({ block: 'nearest' });
  }

  /** Says whether the key was one for moving. */
  move(key: string): boolean {
    const at = this.selected ? this.rows.indexOf(this.selected) : -1;
    const targets: Record<string, number> = {
      ...{ ArrowDown: at + 1, j: at + 1, PageDown: at + 10, End: Infinity },
      ...{ ArrowUp: at - 1, k: at - 1, PageUp: at - 10, Home: 0 },
    };
    if (Object.hasOwn(targets, key)) this.select(targets[key]);
    return Object.hasOwn(targets, key);
  }

  private mark(row: EventRow | undefined): void {
    this.element.children('[aria-selected]').removeAttr('aria-selected');
    if (row) this.elements.get(row.id)!.attr('aria-selected', 'true');
    this.element.attr('aria-activedescendant', row ? `sfb-${row.id}` : null);
    this.selected = row;
    this.listener.onSelect(row);
  }
}
