import { messageOf } from '../../core/faults.js';
import type { OrgAllocations, RunningNodes } from '../../node-red/admin/replies.js';
import { ask } from '../admin.js';
import { element, note } from '../widgets.js';
import { orgGauges } from './gauges.js';
import { NodeCard } from './node-card.js';
import { sidebarText as text } from './sidebar-text.js';

const tabId = 'salesforce-boomi';
const showAction = 'salesforce-boomi:show-events-tab';
const healthMs = 1000;
const allocationsMs = 60_000;
/** The runtime keeps a reading for minutes, but each refusal costs the org an API call. */
const afterRefusalMs = 300_000;

function section(heading: string): JQuery {
  return element('div', 'sfb-sidebar-section').append(element('h3', '', text(heading)));
}

/** Every running source and output, and the allocations of their orgs. It asks for nothing while it is out of sight. */
export class Sidebar {
  private readonly message = element('div');
  private readonly sources = section('sources');
  private readonly outputs = section('outputs');
  private readonly orgs = section('orgs');
  private readonly content = element('div', 'sfb-sidebar').append(this.message, this.sources, this.outputs, this.orgs);
  private readonly cards = new Map<string, NodeCard>();
  private readonly timer: number;
  private isAsking = false;
  private allocationsDue = 0;

  constructor() {
    RED.actions.add(showAction, () => RED.sidebar.show(tabId));
    RED.sidebar.addTab({
      id: tabId,
      label: text('label'),
      name: text('title'),
      iconClass: 'fa fa-bolt',
      content: this.content,
      pinned: true,
      enableOnEdit: true,
      action: showAction,
    });
    this.timer = setInterval(() => void this.refresh(), healthMs);
  }

  remove(): void {
    clearInterval(this.timer);
    RED.sidebar.removeTab(tabId);
    RED.actions.remove(showAction);
  }

  private async refresh(): Promise<void> {
    if (this.isAsking || document.hidden || !this.content.is(':visible') || !this.content.width()) return;
    this.isAsking = true;
    try {
      this.show(await ask<RunningNodes>('health'));
      if (Date.now() >= this.allocationsDue && RED.user.hasPermission('flows.write')) void this.readAllocations();
    } catch (error) {
      // Figures that stayed would pass for current ones.
      this.show({ nodes: [], journals: [], now: 0 });
      this.message.empty().append(note('error', messageOf(error)));
    } finally {
      this.isAsking = false;
    }
  }

  private show({ nodes, now }: RunningNodes): void {
    this.message.empty().append(nodes.length === 0 ? note('plain', text('empty')) : []);
    const ids = new Set(nodes.map((node) => node.id));
    for (const [id, card] of this.cards) {
      if (ids.has(id)) continue;
      card.element.remove();
      this.cards.delete(id);
      this.allocationsDue = 0;
    }
    for (const node of nodes) (this.cards.get(node.id) ?? this.addCard(node.id, node.type)).update(node, now);
  }

  private addCard(id: string, type: string): NodeCard {
    const card = new NodeCard(id);
    this.cards.set(id, card);
    (type.endsWith('-out') ? this.outputs : this.sources).append(card.element);
    this.allocationsDue = 0;
    return card;
  }

  private async readAllocations(): Promise<void> {
    this.allocationsDue = Date.now() + allocationsMs;
    const { orgs } = await ask<{ orgs: OrgAllocations[] }>('org/allocations').catch(() => ({
      orgs: [] as OrgAllocations[],
    }));
    if (orgs.some((org) => org.problem)) this.allocationsDue = Date.now() + afterRefusalMs;
    this.orgs.children('section').remove();
    this.orgs.append(orgs.map(orgGauges));
  }
}
