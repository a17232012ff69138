import type { OrgAllocations } from '../../node-red/admin/replies.js';
import type { Allocation } from '../../salesforce/catalogue/entries.js';
import { element, note } from '../widgets.js';
import { sidebarText as text } from './sidebar-text.js';

/** Sources send their `allocation` notice at the same share. */
const warningShare = 0.8;

function gauge({ name, used, max }: Allocation): JQuery {
  const share = used / max;
  const label = text(`allocations.${name}`);
  const bar = element('div', 'sfb-gauge-bar')
    .attr({ role: 'meter', 'aria-label': label, 'aria-valuenow': used, 'aria-valuemax': max })
    .append(element('div').css('width', `${Math.min(1, share) * 100}%`));
  const amount = element('span', '', `${used.toLocaleString()} / ${max.toLocaleString()}`);
  return element('div', 'sfb-gauge')
    .attr('data-level', share >= 1 ? 'failing' : share >= warningShare ? 'waiting' : 'ok')
    .append(element('div').append(element('span', '', label), amount), bar);
}

export function orgGauges({ id, allocations, problem }: OrgAllocations): JQuery {
  const org = RED.nodes.node(id);
  const name = org ? RED.utils.getNodeLabel(org, id) : id;
  return element('section', 'sfb-card').append(
    element('header').append(element('span', 'sfb-card-title', name)),
    allocations.map(gauge),
    problem ? note('warning', problem) : [],
  );
}
