import { nearLimitShare } from '../../core/health.js';
import type { Journal, OrgAllocations } from '../../node-red/admin/replies.js';
import type { Allocation } from '../../salesforce/catalogue/entries.js';
import { duration } from '../text.js';
import { element, note } from '../widgets.js';
import { sidebarText as text } from './sidebar-text.js';

function line(label: string, amount: string): JQuery {
  return element('div', 'sfb-amount').append(element('span', '', label), element('span', '', amount));
}

function gauge(label: string, amount: string, { used, max }: Omit<Allocation, 'name'>, level: string): JQuery {
  const bar = element('div', 'sfb-gauge-bar')
    .attr({ role: 'meter', 'aria-label': label, 'aria-valuenow': used, 'aria-valuemax': max })
    .append(element('div').css('width', `${Math.min(1, used / max) * 100}%`));
  return element('div', 'sfb-gauge').attr('data-level', level).append(line(label, amount), bar);
}

function labelOf(id: string, fallback: string): string {
  const node = RED.nodes.node(id);
  return node ? RED.utils.getNodeLabel(node, fallback) : fallback;
}

function allocationGauge({ name, used, max }: Allocation): JQuery {
  const level = used >= max ? 'failing' : used >= max * nearLimitShare ? 'waiting' : 'ok';
  return gauge(text(`allocations.${name}`), `${used.toLocaleString()} / ${max.toLocaleString()}`, { used, max }, level);
}

export function orgCard({ id, name, allocations, readAt, problem }: OrgAllocations, now: number): JQuery {
  const age = readAt === undefined ? '' : text('readAgo', { age: duration(Math.max(1000, now - readAt)) });
  return element('section', 'sfb-card').append(
    element('header').append(element('span', 'sfb-card-title', labelOf(id, name)), element('span', 'sfb-aside', age)),
    allocations.map(allocationGauge),
    problem ? note('warning', problem) : [],
  );
}

/** Finished events make way for new ones, so a journal is yellow only when unfinished ones fill it. */
function journalGauge({ id, size }: Journal): JQuery[] {
  const label = id ? labelOf(id, id) : text('localJournal');
  if (!size) return [line(label, text('noAnswer'))];
  const { usedBytes: used, mostBytes: max, nearlyFull, diskIsLow } = size;
  const megabytes = (bytes: number): string =>
    (bytes / 1e6).toLocaleString([], { maximumFractionDigits: bytes < 1e7 ? 1 : 0 });
  return [
    gauge(label, `${megabytes(used)} / ${megabytes(max)} MB`, { used, max }, nearlyFull ? 'waiting' : 'ok'),
    ...(nearlyFull ? [note('warning', text(diskIsLow ? 'diskNearlyFull' : 'journalNearlyFull'))] : []),
  ];
}

export function journalCard(journals: Journal[], deliveriesSaved: number): JQuery {
  return element('section', 'sfb-card sfb-journals').append(
    journals.flatMap(journalGauge),
    deliveriesSaved > 0
      ? line(text('deliveriesSaved'), deliveriesSaved.toLocaleString()).attr('title', text('deliveriesSavedHint'))
      : [],
  );
}
