import type { Health } from '../../core/health.js';
import type { Outcome } from '../../core/outcome.js';
import type { RunningNode } from '../../node-red/admin/replies.js';
import { ask } from '../admin.js';
import { isSource } from '../browser/filter-bar.js';
import { openEventBrowser } from '../browser/open.js';
import { type Placement, placementOf } from '../placements.js';
import { offerRewind } from '../salesforce/rewind.js';
import { duration } from '../text.js';
import { button, confirm, element, icon, note, notifyFailure } from '../widgets.js';
import { Facts, setText } from './facts.js';
import { RateChart } from './rate-chart.js';
import { sidebarText as text } from './sidebar-text.js';

/** "No contact for 50 sec. Next try in 4 sec." A reconnect that takes under a second is not worth the words. */
function waitsIn({ noContactSince, nextTryAt }: Health, now: number): string {
  const silentMs = now - (noContactSince ?? now);
  const parts = silentMs >= 1000 ? [text('noContact', { time: duration(silentMs) })] : [];
  if (nextTryAt !== undefined)
    parts.push(
      nextTryAt <= now ? text('trying') : text('nextTry', { time: duration(Math.max(1000, nextTryAt - now)) }),
    );
  return parts.join('\n');
}

/** One node in the sidebar. It is updated in place, so that focus and clicks survive. */
export class NodeCard {
  readonly element = element('section', 'sfb-card');
  private readonly id: string;
  private readonly isSource: boolean;
  private readonly title = element('button', 'sfb-card-title').attr('type', 'button');
  private readonly subject = element('span', 'sfb-code');
  private readonly tab = element('span', 'sfb-card-tab');
  private readonly state = element('div', 'sfb-card-state');
  private readonly waits = element('span');
  private readonly rate = element('span', 'sfb-aside sfb-rate');
  private readonly chart = new RateChart();
  private readonly facts: Facts;
  private readonly lastError = element('div');
  private readonly unconfirmable = element('div');
  private readonly mayWrite = RED.user.hasPermission('flows.write');
  private readonly events = element('button', 'sfb-card-events').append(icon('search'));
  private readonly tryNow = this.actionButton('refresh', 'tryNow', () => this.act('retry'));
  private readonly actions = {
    pause: this.actionButton('pause', 'pause', () => this.act('pause')),
    resume: this.actionButton('play', 'resume', () => this.act('resume')),
    rewind: this.actionButton('undo', 'rewind', () => this.rewind()),
    skip: this.actionButton('step-forward', 'skip', () => this.skip()),
  };
  private readonly actionBar = element('div', 'sfb-card-actions').append(Object.values(this.actions));
  private obstacle: Health['obstacle'];
  private placement: Placement | undefined;

  constructor(node: RunningNode) {
    const id = (this.id = node.id);
    this.isSource = isSource(node);
    const open = (outcome?: Outcome): void => openEventBrowser({ nodeId: id, outcome });
    this.facts = new Facts(this.isSource, this.mayWrite ? open : undefined);
    this.title.on('click', () => RED.view.reveal(this.placement?.shownId ?? id));
    this.events.attr({ type: 'button', title: text('list.all') }).on('click', () => open());
    this.element.append(
      element('header').append(element('span', 'sfb-dot'), this.title, this.rate, this.events),
      element('div', 'sfb-card-place').append(this.subject, this.tab),
      this.state,
      element('div', 'sfb-card-waits').append(this.waits, this.tryNow),
      this.chart.element,
      this.facts.element,
      this.lastError,
      this.unconfirmable,
      this.actionBar,
    );
  }

  update({ type, name, subject, takesActions, health }: RunningNode, now: number): void {
    this.placement ??= placementOf(type, this.id);
    const { level, state, detail, lastError } = health;
    const perSecond = this.chart.add(now, health.total);
    const rate = perSecond?.toLocaleString([], { maximumFractionDigits: perSecond < 10 ? 1 : 0 });
    const tabId = RED.nodes.node(this.placement?.shownId ?? this.id)?.z;
    this.element.attr({ 'data-node': this.id, 'data-level': level });
    setText(this.title, [...(this.placement?.within ?? []), name || type.replace('-', ' ')].join(' / '));
    setText(this.subject, subject);
    setText(this.tab, RED.nodes.workspace(tabId ?? '')?.label ?? '');
    setText(this.state, detail ? `${state}: ${detail}` : state);
    setText(this.waits, waitsIn(health, now));
    setText(this.rate, rate === undefined ? '' : text('rate', { rate }));
    this.facts.update(health, now);
    const isNews = lastError && !detail?.includes(lastError.message);
    showNotes(
      this.lastError,
      isNews
        ? [text('lastError', { time: new Date(lastError.time).toLocaleString(), message: lastError.message })]
        : [],
    );
    showNotes(
      this.unconfirmable,
      (health.unconfirmable ?? []).map(({ label, cure }) => text('unconfirmable', { label, cure })),
    );
    const mayAct = takesActions && this.mayWrite;
    this.events.toggle(mayAct);
    this.tryNow.toggle(mayAct && (health.nextTryAt !== undefined || state === 'stopped'));
    this.actionBar.toggle(mayAct && this.isSource);
    this.actions.pause.toggle(!health.paused);
    this.actions.resume.toggle(health.paused === true);
    this.actions.rewind.toggle(type === 'salesforce-in');
    this.obstacle = health.obstacle;
    this.actions.skip.toggle(this.obstacle !== undefined);
  }

  private actionButton(iconName: string, action: string, work: () => Promise<unknown>): JQuery {
    return button(iconName, text(action), () => work().then(() => {}, notifyFailure));
  }

  private act(action: string, more?: object): Promise<unknown> {
    return ask('action', { id: this.id, action, ...more });
  }

  private rewind(): Promise<unknown> {
    const question = text('rewindQuestion', { name: this.title.text() });
    return offerRewind({ id: this.id, subject: this.subject.text() }, question);
  }

  /** The request names its event, which may get through while the question is open. */
  private async skip(): Promise<void> {
    if (!this.obstacle) return;
    const { id: attempt, description } = this.obstacle;
    const question = element('p', '', text('skipQuestion', { name: this.title.text(), description }));
    if (await confirm(question, text('skip'))) await this.act('skip', { attempt });
  }
}

function showNotes(target: JQuery, lines: string[]): void {
  if (lines.join('') !== target.text()) target.empty().append(lines.map((line) => note('warning', line)));
}
