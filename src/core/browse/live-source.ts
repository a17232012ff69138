import { setImmediate as nextTurn } from 'node:timers/promises';
import { SettingError } from '../faults.js';
import { restoreMessage, storeMessage, type Message } from '../message.js';
import type { Attempt } from '../source/attempt.js';
import type { SourceEvent } from '../source/reader.js';
import type { Session } from '../source/session.js';
import type { Source } from '../source/source.js';
import { detail, remainsOf } from './content.js';
import { seenEnded, type Content, type Live, type SeenAttempt, type Target } from './live.js';

/** An output in which a message waits out an outage, unknown to its source. */
export interface FailingOutput {
  error: string;
  tryNow(): void;
}

/** Entries this close to each other are read again together, which also lets them share a query for their records. */
const entriesPerReread = 2000;
/** Writing this many rows holds up the event loop for a few milliseconds. */
const eventsPerTurn = 500;

export class LiveSource implements Live {
  readonly consumerId: string;

  constructor(
    private readonly source: Source,
    private readonly session: Session,
    private readonly failingOutputs: ReadonlyMap<string, FailingOutput>,
  ) {
    this.consumerId = session.consumer.id;
  }

  look(): ReturnType<Live['look']> {
    const { saver, received } = this.session.window;
    const { recent } = this.session.window.attempts;
    const attempts = [...saver.attempts()].map((attempt) => this.seen(attempt));
    return { place: received, attempts: attempts.concat(recent.items.map(seenEnded)) };
  }

  async flush(): Promise<void> {
    await this.session.journal.flush();
    await this.session.window.saver.flush();
  }

  retry(targets: readonly Target[]): void {
    const { window } = this.session;
    const ids = new Set(targets.flatMap(({ attemptIds }) => attemptIds));
    for (const attempt of this.inMemory(({ id }) => ids.has(id))) {
      this.outputOf(attempt)?.tryNow();
      if (!attempt.stored && attempt.tracking) window.sender.retry(attempt);
    }
    window.retry([...ids]);
  }

  async skip(targets: readonly Target[]): Promise<number> {
    const { window } = this.session;
    const { stream, seq = 0 } = window.received ?? {};
    const ids = new Set(targets.flatMap(({ attemptIds }) => attemptIds));
    const unsent = targets.filter(({ attemptIds }) => attemptIds.length === 0);
    const unread = unsent.filter((target) => target.stream === stream && target.seq >= seq);
    // The source may have taken some since they were found.
    const entries = new Set(unsent.map((target) => `${target.stream}.${target.seq}`));
    const taken = this.inMemory(({ event }) => entries.has(`${event.stream}.${event.seq}`));
    for (const { id } of taken) ids.add(id);
    for (const target of unread) window.unreadSkips.add(target);
    this.giveUp(ids);
    await window.saver.flush();
    return targets.length - unsent.length + unread.length + taken.length;
  }

  async sendAgain(targets: readonly Target[]): Promise<number> {
    const { window } = this.session;
    this.requireRoom();
    const wanted = targets.filter((target) => !window.unreadSkips.cancel(target));
    const pairs = await this.eventsOf(wanted);
    await this.inTurns(pairs, (some) => {
      this.giveUp(new Set(some.flatMap(([{ attemptIds }]) => attemptIds)));
      window.sendAgain(some.map(([, event]) => event));
    });
    return targets.length - wanted.length + pairs.length;
  }

  /** The messages go through the flow like the source's own, though they have no entry in the journal. */
  async play(messages: readonly { message: Message; bytes: number }[]): Promise<void> {
    this.requireRoom();
    const events = messages.map(({ message, bytes }) => eventOf(message, bytes));
    await this.inTurns(events, (some) => this.session.window.sendAgain(some, 0));
  }

  async forget(ids: ReadonlySet<number>): Promise<void> {
    const { window } = this.session;
    this.giveUp(ids);
    for (const id of ids) window.saver.plan(id, 'remove');
    window.attempts.recent.remove(ids);
    await window.saver.flush();
  }

  async forgetEntries(stream: string, seqs: ReadonlySet<number>): Promise<void> {
    const { window, journal } = this.session;
    journal.streamOf(stream)?.replace(seqs, remainsOf);
    const { received } = window;
    const isAhead = received?.stream === stream && [...seqs].some((seq) => seq >= received.seq!);
    const isErased = ({ event }: Attempt): boolean => event.stream === stream && seqs.has(event.seq!);
    // The reader may have them in hand, so it starts afresh.
    await Promise.all([
      isAhead && this.source.amend(() => received),
      this.forget(new Set(this.inMemory(isErased).map(({ id }) => id))),
    ]);
  }

  private seen(attempt: Attempt): SeenAttempt {
    const { sender, backlog } = this.session.window;
    const { id, event, failure, tries } = attempt;
    const outage = this.outputOf(attempt)?.error;
    const isFailing = outage !== undefined || (failure !== undefined && attempt.outcome !== 'unconfirmed');
    return {
      ...{ id, tries, stream: event.stream, seq: event.seq, received: event.time, bytes: event.bytes },
      outcome: backlog.dueOf(id) !== undefined ? 'parked' : isFailing ? 'retrying' : attempt.outcome,
      error: failure?.message ?? outage,
      due: backlog.dueOf(id),
      // Few of the attempts in memory are shown, and finding the holder takes a look through the flow.
      get nodeId(): string | undefined {
        return failure?.nodeId ?? sender.holderOf(attempt)?.nodeId;
      },
      content: (): Content => ({
        message: event.message && storeMessage(event.message).value,
        trail: attempt.trail,
        flow: attempt.tracking ? sender.flowOf(attempt, true) : attempt.flow,
      }),
    };
  }

  private outputOf(attempt: Attempt): FailingOutput | undefined {
    if (attempt.state !== 'queued' || this.failingOutputs.size === 0) return undefined;
    return this.failingOutputs.get(this.session.window.sender.holderOf(attempt)?.nodeId ?? '');
  }

  private inMemory(isWanted: (attempt: Attempt) => boolean): Attempt[] {
    return [...this.session.window.saver.attempts()].filter(isWanted);
  }

  private giveUp(ids: ReadonlySet<number>): void {
    if (ids.size === 0) return;
    const { window } = this.session;
    const attempts = new Map(this.inMemory(({ id }) => ids.has(id)).map((attempt) => [attempt.id, attempt]));
    // Later events go first, so that none is sent because the one before it has gone.
    for (const id of [...ids].sort((one, other) => other - one)) window.attempts.skip(attempts.get(id) ?? id);
    window.backlog.drop(ids);
  }

  /** Leaves out those that the source's filters drop, and those that have gone from the journal meanwhile. */
  private async eventsOf(targets: readonly Target[]): Promise<[Target, SourceEvent][]> {
    const pairs: [Target, SourceEvent][] = [];
    let read = { stream: '', from: 0, to: 0, events: new Map<number | undefined, SourceEvent>() };
    for (const [index, target] of targets.entries()) {
      const { stream, seq, message } = target;
      if (message) {
        pairs.push([target, { ...eventOf(message, JSON.stringify(message).length), ...(stream && { stream, seq }) }]);
        continue;
      }
      if (stream !== read.stream || seq < read.from || seq >= read.to) {
        const isNear = (other: Target): boolean =>
          other.stream === stream && other.seq >= seq && other.seq < seq + entriesPerReread;
        const near = targets.slice(index, index + entriesPerReread).filter(isNear);
        const keys = near.every(({ key }) => key !== undefined) ? new Set(near.map(({ key }) => key!)) : undefined;
        const request = { stream, from: seq, to: Math.max(...near.map((other) => other.seq)) + 1, keys };
        const events = await this.source.reread(request, this.session);
        read = { ...request, events: new Map(events.map((event) => [event.seq, event])) };
      }
      if (read.events.has(seq)) pairs.push([target, read.events.get(seq)!]);
    }
    return pairs;
  }

  private async inTurns<T>(items: readonly T[], work: (some: T[]) => void): Promise<void> {
    for (let at = 0; at < items.length; at += eventsPerTurn) {
      if (this.session.ended.signal.aborted) throw new SettingError(`The node was stopped after ${at} events.`);
      work(items.slice(at, at + eventsPerTurn));
      await nextTurn();
    }
    await this.session.window.saver.flush();
  }

  private requireRoom(): void {
    const refusal = this.session.journal.store.pruner.refusal(this.consumerId);
    if (refusal) throw new SettingError(refusal);
  }
}

function eventOf(stored: Message, bytes: number): SourceEvent {
  return { message: restoreMessage(stored), key: detail(stored, 'recordId'), bytes, time: Date.now() };
}
