import type { Health } from '../../core/health.js';
import type { RunningNode } from '../../node-red/admin/replies.js';
import { ask } from '../admin.js';
import { type Placement, placementOf } from '../placements.js';
import { offerRewind } from '../salesforce/rewind.js';
import { duration } from '../text.js';
import { button, confirm, element, note, notifyFailure } from '../widgets.js';
import { RateChart } from './rate-chart.js';
import { sidebarText as text } from './sidebar-text.js';

function facts({ total, inFlight, lagMs, positionExpiresAt }: Health, now: number): JQuery[] {
  const left = positionExpiresAt === undefined ? undefined : positionExpiresAt - now;
  const values = {
    done: total.toLocaleString(),
    inFlight: inFlight.toLocaleString(),
    lag: lagMs === undefined ? undefined : duration(lagMs),
    expires: left === undefined ? undefined : left > 0 ? duration(left) : text('expired'),
  };
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : element('div').append(element('dt', '', text(name)), element('dd', '', value)),
  );
}

/** One source or output in the sidebar. It is updated in place, so that focus and clicks survive. */
export class NodeCard {
  readonly element = element('section', 'sfb-card');
  private readonly title = element('button', 'sfb-card-title').attr('type', 'button');
  private readonly subject = element('div', 'sfb-code');
  private readonly state = element('div', 'sfb-card-state');
  private readonly rate = element('span', 'sfb-rate');
  private readonly chart = new RateChart();
  private readonly facts = element('dl', 'sfb-facts');
  private readonly lastError = element('div');
  private readonly unconfirmable = element('div');
  private readonly actions = {
    pause: this.actionButton('pause', 'pause', () => this.act('pause')),
    resume: this.actionButton('play', 'resume', () => this.act('resume')),
    rewind: this.actionButton('undo', 'rewind', () => this.rewind()),
    skip: this.actionButton('step-forward', 'skip', () => this.skip()),
  };
  private readonly actionBar = element('div', 'sfb-card-actions').append(Object.values(this.actions));
  private obstacle: Health['obstacle'];
  private placement: Placement | undefined;

  constructor(private readonly id: string) {
    this.title.on('click', () => RED.view.reveal(this.placement?.shownId ?? id));
    this.element.append(
      element('header').append(element('span', 'sfb-dot'), this.title, this.rate),
      this.subject,
      this.state,
      this.chart.element,
      this.facts,
      this.lastError,
      this.unconfirmable,
      this.actionBar,
    );
  }

  update({ type, name, subject, takesActions, health }: RunningNode, now: number): void {
    this.placement ??= placementOf(type, this.id);
    const { level, state, detail, lastError } = health;
    const perSecond = this.chart.add(now, health.total);
    this.element.attr({ 'data-node': this.id, 'data-level': level });
    setText(this.title, [...(this.placement?.within ?? []), name || type.replace('-', ' ')].join(' / '));
    setText(this.subject, subject);
    setText(this.state, detail ? `${state}: ${detail}` : state);
    this.rate.text(
      text('rate', { rate: perSecond.toLocaleString([], { maximumFractionDigits: perSecond < 10 ? 1 : 0 }) }),
    );
    this.facts.empty().append(facts(health, now));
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
    this.actionBar.toggle(takesActions && type.endsWith('-in') && RED.user.hasPermission('flows.write'));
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

/** Writing the same text again would drop the user's selection, just as they copy an error. */
function setText(target: JQuery, words: string): void {
  if (target.text() !== words) target.text(words);
}
