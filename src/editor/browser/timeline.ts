import type { EventRow } from '../../core/browse/api.js';
import { element, note } from '../widgets.js';
import { badge, labelOf, linkButton, text, timeElement, titleOf } from './parts.js';
import { request } from './requests.js';

const mostRows = 300;

/** A record's events, newest first, each with the values that it has changed. */
export async function timelineOf(
  selected: EventRow,
  open: (row: EventRow) => void,
  signal: AbortSignal,
): Promise<JQuery[]> {
  const { events, cursor } = await request(
    'search',
    { filter: { recordId: selected.recordId }, limit: mostRows },
    signal,
  );
  const byEvent = new Map<string, EventRow[]>();
  for (const row of events) byEvent.set(row.event, [...(byEvent.get(row.event) ?? []), row]);
  // Two channels can each carry the same change.
  const known = new Map<string, string>();
  const items = [...byEvent.values()].reverse().map((rows) => {
    const row = rows[0]!;
    const changes = row.fields.flatMap(([name, value]) => {
      const key = `${row.channel} ${name}`;
      const before = row.recordId === undefined ? undefined : known.get(key);
      known.set(key, value);
      const values = [before === undefined ? [] : [element('del', '', before), ' → '], element('span', '', value)];
      return before === value ? [] : [element('dt', '', name), element('dd').append(...values.flat())];
    });
    return element('li')
      .attr('aria-current', row.event === selected.event ? 'true' : null)
      .append(
        element('div', 'sfb-row-top').append(
          linkButton(titleOf(row), () => open(row)),
          timeElement(row.time),
        ),
        element('dl', 'sfb-pairs').append(changes),
        element('div', 'sfb-outcomes').append(
          rows.map(({ outcome, nodeId }) =>
            element('span').append(badge(outcome), element('span', '', labelOf(nodeId))),
          ),
        ),
      );
  });
  const list = element('ol', 'sfb-timeline').append(items.reverse());
  return cursor === undefined ? [list] : [list, note('plain', text('timeline.more'))];
}
