import { randomUUID } from 'node:crypto';
import { copyMessage } from '../../core/message.js';
import { isInsideLinkCall, type FlowMessage, type RuntimeNode } from '../compat.js';
import type { Context } from './context.js';
import { Hold, type Cause, type EventGroup, type Place } from './hold.js';
import { Holds } from './holds.js';
import { NewMessages } from './new-messages.js';
import type { NodeKind } from './node-kinds.js';
import { RecordGate } from './record-gate.js';
import { repeatFromSource, wayHasChanged } from './repeat.js';
import { isParkedAgain, RetryQueue } from './retry-queue.js';
import { Silence } from './silence.js';
import { newToken, parseToken, stamp } from './token.js';

/** A node from its start to its close. */
export interface Life {
  readonly node: RuntimeNode;
  readonly kind: NodeKind;
  readonly id: string;
  /** Gives the node a message whose hold is in place. */
  give(hold: Hold, msg: FlowMessage): void;
}

const processId = randomUUID();

/** The messages that one node holds, and those that wait for it. It lasts through deploys. */
export class NodeState implements Place {
  life: Life | undefined;
  readonly holds = new Holds(this);
  readonly silence: Silence;
  readonly newMessages: NewMessages;
  readonly retries: RetryQueue;
  private readonly gate = new RecordGate((hold) => this.handSoon(hold));
  /** To be given to the node as soon as it and their sources run. */
  private readonly pending = new Set<Hold>();

  constructor(
    readonly id: string,
    private readonly context: Context,
  ) {
    this.silence = new Silence(this, context);
    this.newMessages = new NewMessages(context.index);
    this.retries = new RetryQueue({
      timings: () => context.timings,
      // A hold is working while its error or bad response is on its way through the flow, which may deal with it.
      mayRetry: (hold) => hold.phase !== 'working' && this.mayHand(hold),
      retry: (hold) => this.hand(hold),
      park: (hold) => this.park(hold),
    });
  }

  get label(): string {
    return this.context.wiring.labelOf(this.id);
  }

  get isIdle(): boolean {
    return this.holds.size + this.silence.holds.size + this.retries.size + this.pending.size === 0;
  }

  /** Stays the same for as long as the node still has what it kept of a message. */
  memoryOf({ isDone }: Pick<Hold, 'isDone'>): string | undefined {
    return this.life && (isDone && this.life.kind.keepsThroughDeploy ? processId : this.life.id);
  }

  /** Whether the node may have the message now. If not, it gets a copy later. */
  begin(hold: Hold, msg: FlowMessage, { kind }: Life): boolean {
    if (kind.phase === 'working' && kind.ends !== 'turn' && !this.gate.enter(hold)) return false;
    // A message with such an action is meant for a node in that very state.
    const obstacle = msg.action === 'connect' || msg.action === 'disconnect' ? undefined : kind.obstacle?.();
    if (obstacle === undefined) this.holds.add(hold, msg);
    else this.fail(hold, { message: `${this.label} ${obstacle}.`, passing: true });
    return obstacle === undefined;
  }

  /** The node has done its work on the message. */
  succeed(hold: Hold): void {
    this.end(hold);
    this.silence.passed(hold.serial);
    this.retries.succeeded();
  }

  /** Events have finished that this node might have asked to be tried again. */
  succeeded(): void {
    this.retries.succeeded();
  }

  end(hold: Hold): void {
    this.takeBack(hold);
    this.gate.leave(hold);
    if (hold.failure) this.retries.remove(hold);
    hold.failure = undefined;
    hold.enter(undefined);
  }

  /** The node has not said what became of the message, and no longer counts as working on it. */
  unconfirm(hold: Hold): void {
    this.newMessages.keep(hold);
    this.gate.leave(hold);
    this.retries.remove(hold);
    this.silence.add(hold);
    hold.enter('unconfirmed');
  }

  fail(hold: Hold, cause: Cause): void {
    const { standing, origin } = hold.group.root;
    if (standing !== 'tracked') return this.end(hold);
    const { count = 0, strikes = 0 } = hold.failure ?? {};
    const way = origin ? this.context.wiring.digestOfWay(origin.nodeId, this.id) : (hold.failure?.way ?? '');
    this.takeBack(hold);
    hold.failure = { ...cause, count: count + 1, strikes, successes: this.retries.successes, way };
    hold.tell((progress, attempt) => progress.failed(attempt, { message: cause.message, nodeId: this.id }));
    if (isParkedAgain(hold)) return this.park(hold);
    hold.enter('retrying');
    this.retries.add(hold);
  }

  /** Takes a failed hold that was stored, or parked. It is tried at once. */
  retryNow(hold: Hold): void {
    if (hold.msg || !hold.failure || (hold.repeat?.phase && hold.repeat.phase !== 'unconfirmed')) return;
    // In the queue, a parked one could be parked again without a try, and many would pose as an outage.
    if (isParkedAgain(hold)) return this.handSoon(hold);
    hold.enter('retrying');
    if (this.mayHand(hold) && this.retries.has(hold)) return this.retries.hurry(hold);
    hold.failure.successes = this.retries.successes;
    this.retries.add(hold, 0);
  }

  /** The node has lost the message, through no fault of the message. */
  interrupt(hold: Hold): void {
    const late = this.life?.kind.storesNothing ? 'lateIfSent' : 'late';
    hold.repeated = hold.own === 'unconfirmed' ? late : hold.repeated || 'inTurn';
    this.handSoon(hold);
  }

  handSoon(hold: Hold): void {
    this.takeBack(hold);
    hold.enter(hold.failure ? 'retrying' : 'working');
    this.pending.add(hold);
    this.context.resumeSoon();
  }

  resume(): void {
    for (const hold of [...this.pending].sort((one, other) => one.serial - other.serial)) {
      if (this.mayHand(hold) && this.pending.delete(hold)) this.hand(hold);
    }
  }

  /** The node's life is over, so what it holds goes to its next. What a Function has put into context may last. */
  stopped(): void {
    const keeps = this.life?.kind.keepsThroughDeploy;
    for (const hold of new Set([...this.holds.all(), ...this.silence.holds])) {
      if (keeps && hold.isDone && hold.own === 'unconfirmed') this.holds.remove(hold);
      else this.interrupt(hold);
    }
    this.silence.reset();
    this.life = undefined;
    if (!keeps) this.context.recall(this.id);
  }

  age(now: number): void {
    this.silence.age(now);
    this.retries.tick(now)?.tell((progress) => progress.probing());
    if (this.pending.size > 0) this.resume();
    for (const holds of [this.retries.holds(), this.pending, this.silence.holds]) {
      for (const hold of holds) if (hold.group.parents && hold.group.root.standing !== 'tracked') this.end(hold);
    }
  }

  /** For a Link Call: the hold that its message has inside the call. */
  insideCall({ group, copy }: Hold): Hold | undefined {
    const partOf = (msg: FlowMessage | undefined): string | undefined => msg?._msgid?.split('/')[1];
    const inside = [...group.holds].filter((other) => other.copy && isInsideLinkCall(other.copy, this.id));
    return inside.find((other) => partOf(copy) === undefined || partOf(other.copy) === partOf(copy));
  }

  /** The node no longer has the message, nor is it about to get it. */
  private takeBack(hold: Hold): void {
    if (hold.msg) this.newMessages.keep(hold);
    this.holds.remove(hold);
    this.silence.remove(hold);
    if (this.pending.size > 0) this.pending.delete(hold);
  }

  private mayHand({ group }: Hold): boolean {
    return group.root.origin?.progress.isOpen === true;
  }

  private hand(hold: Hold): void {
    const { context, life } = this;
    const { failure, group, repeat } = hold;
    // A message that is inside a Link Call comes back by itself, even to a new life of that node.
    if (context.wiring.typeOf(this.id) === 'link call' && this.insideCall(hold)) return this.end(hold);
    const isGone = !context.wiring.isEnabled(this.id);
    const canRepeat = group.root.attempt?.event.message !== undefined;
    hold.repeat = undefined;
    if (failure || hold.repeated) {
      const late = failure !== undefined || hold.repeated === 'late';
      hold.tell((progress, attempt) => (attempt.tries++, progress.handed(attempt, this.id, late)));
    } else {
      hold.tell((progress, attempt) => progress.handed(attempt, this.id, false));
    }
    if (
      canRepeat &&
      (isGone || (!repeat && (hold.copyIsPartial || failure?.fromSource || wayHasChanged(context, hold))))
    ) {
      this.gate.leave(hold);
      return repeatFromSource(context, hold);
    }
    if (!life || !hold.copy) {
      return this.fail(hold, {
        message: `${this.label} ${isGone ? 'is gone' : 'is not running; see the log'}.`,
        passing: !isGone,
      });
    }
    const msg = copyMessage(hold.copy, context.runtime.util.cloneMessage);
    stamp(msg, group.token);
    if (failure || hold.repeated) markRedelivered(msg);
    Object.assign(hold, { since: undefined, hasSent: false, isDone: false, timers: undefined, answer: undefined });
    if (!this.begin(hold, msg, life)) return;
    hold.enter(failure && life.kind.phase !== 'collecting' ? 'retrying' : life.kind.phase);
    life.give(hold, msg);
  }

  private park(hold: Hold): void {
    this.gate.leave(hold);
    this.retries.remove(hold);
    const own = hold.group.isGeneration ? this.groupOfItsOwn(hold.group) : undefined;
    if (!own) return hold.enter('parked');
    const parked = Object.assign(new Hold(this, own, hold.copy, 'parked'), { failure: hold.failure });
    parked.tell((progress, attempt) => progress.failed(attempt, { message: hold.failure!.message, nodeId: this.id }));
    this.end(hold);
  }

  /** Which event a wholly new message comes from is not known, so it is parked by itself, and all the events go on. */
  private groupOfItsOwn({ token }: EventGroup): EventGroup | undefined {
    return this.context.index.revive(newToken(parseToken(token).consumerId, {}));
  }
}

export function markRedelivered(msg: FlowMessage): void {
  for (const details of [msg.salesforce, msg.boomi]) {
    if (typeof details === 'object' && details !== null) Object.assign(details, { redelivered: true });
  }
}
