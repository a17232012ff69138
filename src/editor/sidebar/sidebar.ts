import { messageOf } from '../../core/faults.js';
import type { OrgAllocations, RunningNode, RunningNodes } from '../../node-red/admin/replies.js';
import { ask } from '../admin.js';
import { isSource } from '../browser/filter-bar.js';
import { openEventBrowser } from '../browser/open.js';
import { button, element, note } from '../widgets.js';
import { journalCard, orgCard } from './gauges.js';
import { NodeCard } from './node-card.js';
import { sidebarText as text } from './sidebar-text.js';

const tabId = 'salesforce-boomi';
const showAction = 'salesforce-boomi:show-events-tab';
const healthMs = 1000;
const allocationsMs = 60_000;
const callTypes = ['salesforce-query', 'salesforce-request'];

function section(heading: string): JQuery {
  return element('div', 'sfb-sidebar-section').append(element('h3', '', text(heading)));
}

/** Cards that are the same stay, and with them whatever the user has selected. */
function showCards(target: JQuery, cards: JQuery[]): void {
  const shown = target.children('section');
  shown.slice(cards.length).remove();
  cards.forEach((card, index) => {
    if (index >= shown.length) target.append(card);
    else if (!card[0]!.isEqualNode(shown[index]!)) shown.eq(index).replaceWith(card);
  });
}

/** Every running node, the journal, and the allocations of the orgs in use. It asks for nothing while it is out of sight. */
export class Sidebar {
  private readonly message = element('div');
  private readonly sources = section('sources');
  private readonly outputs = section('outputs');
  private readonly calls = section('calls');
  private readonly journals = section('journal');
  private readonly orgs = section('orgs');
  private readonly find = button('search', text('find'), () => openEventBrowser()).addClass('sfb-find');
  private readonly content = element('div', 'sfb-sidebar').append([
    this.find.hide(),
    this.message,
    this.sources,
    this.outputs,
    this.calls,
    this.journals,
    this.orgs,
  ]);
  private readonly cards = new Map<string, NodeCard>();
  private readonly timer: number;
  private isAsking = false;
  private allocations: OrgAllocations[] = [];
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

  private show({ nodes, journals, now }: RunningNodes): void {
    this.find.toggle(RED.user.hasPermission('flows.write'));
    this.message.empty().append(nodes.length === 0 ? note('plain', text('empty')) : []);
    const ids = new Set(nodes.map((node) => node.id));
    for (const [id, card] of this.cards) {
      if (ids.has(id)) continue;
      card.element.remove();
      this.cards.delete(id);
      this.allocationsDue = 0;
    }
    for (const node of nodes) (this.cards.get(node.id) ?? this.addCard(node)).update(node, now);
    const saved = nodes.reduce((sum, { health }) => sum + (health.totals?.deliveriesSaved ?? 0), 0);
    showCards(this.journals, journals.length > 0 ? [journalCard(journals, saved)] : []);
    showCards(this.orgs, nodes.length > 0 ? this.allocations.map((org) => orgCard(org, now)) : []);
  }

  private addCard(node: RunningNode): NodeCard {
    const card = new NodeCard(node);
    this.cards.set(node.id, card);
    (isSource(node) ? this.sources : callTypes.includes(node.type) ? this.calls : this.outputs).append(card.element);
    this.allocationsDue = 0;
    return card;
  }

  private async readAllocations(): Promise<void> {
    this.allocationsDue = Date.now() + allocationsMs;
    const reply = await ask<{ orgs: OrgAllocations[] }>('org/allocations').catch(() => undefined);
    // An older reading stays, and shows its age.
    this.allocations = reply?.orgs ?? this.allocations;
  }
}
