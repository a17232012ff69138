/** What the parts of the event browser show alike. Event data is only ever set as text. */
import type { EventRow, Standing } from '../../core/browse/api.js';
import { type Text, textOf } from '../text.js';
import { element, icon } from '../widgets.js';

export const text: Text = (key, values) => textOf('salesforce-in')(`browser.${key}`, values);

const icons: Record<Standing, string> = {
  waiting: 'clock-o',
  working: 'play',
  retrying: 'refresh',
  parked: 'pause',
  unconfirmed: 'question',
  caught: 'life-ring',
  skipped: 'step-forward',
  done: 'check',
  passed: 'minus',
  refused: 'ban',
};

export function badge(outcome: Standing): JQuery {
  return element('span', 'sfb-outcome')
    .attr({ 'data-outcome': outcome, title: text(`meaning.${outcome}`) })
    .append(icon(icons[outcome]), element('span', '', text(`outcome.${outcome}`)));
}

/** The date is left out for today. */
export function shortTime(time: number): string {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  const day = isToday ? {} : ({ month: 'short', day: 'numeric' } as const);
  return date.toLocaleString([], { ...day, hour: 'numeric', minute: '2-digit', second: '2-digit' });
}

export function timeElement(time: number): JQuery {
  return element('time', '', shortTime(time)).attr('title', new Date(time).toISOString());
}

export function eventCount(count: number): string {
  return text(count === 1 ? 'oneEvent' : 'events', { number: count.toLocaleString() });
}

export function titleOf({ entity, changeType, channel }: EventRow): string {
  return [entity ?? (channel || text('message')), changeType].filter(Boolean).join(' ');
}

/** A node in a subflow runs under the ids of the instances around it and its own, joined by dashes. */
function nodesOf(runningId: string): EditorNode[] {
  const own = RED.nodes.node(runningId);
  return own ? [own] : runningId.split('-').flatMap((id) => RED.nodes.node(id) ?? []);
}

export function labelOf(runningId: string | undefined): string {
  if (runningId === undefined) return text('noNode');
  const labels = nodesOf(runningId).map((node) => RED.utils.getNodeLabel(node, node.type));
  return labels.join(' / ') || text('deletedNode', { id: runningId });
}

/** The node's name, which finds it on the canvas. */
export function nodeLink(runningId: string, reveal: (canvasId: string) => void): JQuery {
  const [shown] = nodesOf(runningId);
  if (!shown) return element('span', '', labelOf(runningId));
  return linkButton(labelOf(runningId), () => reveal(shown.id)).attr('title', text('findNode'));
}

export function linkButton(label: string, click: () => void): JQuery {
  return element('button', 'sfb-link', label).attr('type', 'button').on('click', click);
}

/** Draws again only when `data` has changed, so that focus, selection and opened parts stay. */
export function redraw(place: JQuery, data: unknown, draw: () => JQuery | JQuery[]): void {
  const json = JSON.stringify(data ?? null);
  if (place.data('drawn') !== json) place.data('drawn', json).empty().append(draw());
}

/** Node-RED's own viewer, for a message as the store keeps it. */
export function viewer(stored: object): JQuery {
  const options = { hideKey: false, path: '', rootPath: '', expandPaths: ['payload'], expandLeafNodes: true };
  return element('div', 'sfb-viewer red-ui-debug-msg-payload').append(
    RED.utils.createObjectElement(viewable(stored), options),
  );
}

/** The viewer takes some keys for its own instructions. In event data, those get an invisible ending. */
function viewable(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(viewable);
  const { $type: type, value: inner } = value as { $type?: unknown; value?: unknown };
  if (type === 'Buffer' && typeof inner === 'string' && /^[\w+/]*={0,2}$/.test(inner) && inner.length % 4 === 0) {
    const data = Array.from(atob(inner), (byte) => byte.charCodeAt(0));
    return { type, data, length: data.length };
  }
  if (type === 'Date' && typeof inner === 'number') return new Date(inner).toJSON();
  const isInstruction = (name: string, field: unknown): boolean =>
    name === '__enc__' || name === 'hasOwnProperty' || (name === 'type' && field === 'Buffer');
  return Object.fromEntries(
    Object.entries(value).map(([name, field]) => [
      isInstruction(name, field) ? `${name}\u200b` : name,
      viewable(field),
    ]),
  );
}
