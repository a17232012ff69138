import { ConnectionFault } from '../../core/faults.js';
import { replayIdRefused, type ReplayId, type WireEvent } from './transport.js';
import { timeAfter, type Credible, type Period } from './dates.js';
import { belowEveryId, compareIds, type Group, type StreamPosition } from './position.js';

const replayIdsReset = 'REPLAY_IDS_RESET';

export function lostPlace(error: unknown): error is ConnectionFault {
  return error instanceof ConnectionFault && (error.code === replayIdRefused || error.code === replayIdsReset);
}

/** Follows one subscription: passes over what was received before it, and knows the position after each event. */
export class Cursor {
  /** The position, until an event is taken after it. */
  private resting: StreamPosition;
  /** When the newest event that was taken can have been published; undefined while the position rests. */
  private arrival: Period | undefined;
  /** The group that an earlier subscription ended with, until all that it received of it has come again. */
  private expected: Group | undefined;
  private after: Pick<ReplayId, 'token'> | undefined;
  private head: WireEvent | undefined;
  private count = 0;
  private credibleFrom: number;

  /** `disorderMs` is how much newer than the expected group an event ahead of it may be. */
  constructor(
    from: StreamPosition,
    private readonly disorderMs: number,
    private readonly credible: Credible,
  ) {
    this.credibleFrom = credible.from;
    this.resting = from;
    this.expected = from.last;
    this.after = from.after === undefined ? undefined : { token: from.after };
  }

  position(): StreamPosition {
    const { head, arrival, count } = this;
    if (!head || !arrival) return this.resting;
    const { replayId, time } = head;
    return {
      transport: this.resting.transport,
      time: timeAfter(time, arrival),
      replayId: replayId.shown,
      after: this.after?.token,
      last: { token: replayId.token, count, time },
    };
  }

  /** Nothing after the position was published before this. */
  time(): number {
    const { start, time } = this.position();
    // The time of a start is when it was asked for, and says nothing of the events there.
    return start === undefined ? time : this.credible.from;
  }

  /** For events that arrive `now`. */
  period(now: number): Period {
    return { notBefore: this.time(), time: now, credibleUntil: now + this.credible.earlyMs };
  }

  get searching(): boolean {
    return !this.arrival && this.resting.passUntil !== undefined;
  }

  /** Throws when the channel is not the one that the position was taken from. */
  passesOver(wire: WireEvent): boolean {
    if (this.arrival) return false;
    if (this.expected) return this.repeats(wire, this.expected);
    const { passUntil, passUpTo } = this.resting;
    if (passUntil === undefined) return false;
    const { time } = wire;
    if (time > passUntil || time < this.credibleFrom || (compareIds(wire.replayId.shown, passUpTo) ?? 0) > 0)
      return false;
    this.credibleFrom = Math.max(this.credibleFrom, time - this.credible.lateMs);
    this.pass(wire.replayId);
    return true;
  }

  /** Moves past an event. Gives its number among the events that share its replay id, from 1. */
  take(wire: WireEvent, arrival: Period): number {
    const { head } = this;
    this.arrival = arrival;
    if (head !== undefined && sameId(head.replayId, wire.replayId)) return ++this.count;
    if (head !== undefined) this.after = head.replayId;
    this.head = wire;
    return (this.count = 1);
  }

  /** Nothing up to this id is left to deliver, and Salesforce's time is `now`. */
  caughtUp(replayId: ReplayId, now: number): void {
    const position = this.position();
    if (replayId.token === position.after && position.last) return;
    if (replayId.token === position.last?.token) {
      // The group stays open: only a later id proves that it is whole.
      this.rest({ ...position, time: now });
    } else if (this.expected && !this.head) {
      throw reset();
    } else {
      this.close(replayId, now);
    }
  }

  /** The search has met all that was retained, so whatever comes now is new. */
  replayEnded(): void {
    this.resting = { ...this.resting, passUpTo: this.resting.replayId ?? belowEveryId };
  }

  /** Moves past an event that has no time or content to go by. False if it was received before. */
  stepOver(replayId: ReplayId): boolean {
    if (this.expected && !this.head) {
      if (replayId.token === this.expected.token) this.close(replayId, this.resting.time);
      return false;
    }
    if (this.searching) this.pass(replayId);
    else this.close(replayId, this.time());
    return true;
  }

  private repeats(wire: WireEvent, expected: Group): boolean {
    if (wire.replayId.token === expected.token) {
      if (!this.head && wire.time !== expected.time) throw reset();
      this.head ??= wire;
      if (++this.count === expected.count) this.expected = undefined;
      return true;
    }
    if (this.head) {
      this.expected = undefined;
      return false;
    }
    const isEarlier = wire.time <= expected.time + this.disorderMs && wire.time >= this.credibleFrom;
    if (!isEarlier || !this.credible.bySalesforce) throw reset();
    this.pass(wire.replayId);
    return true;
  }

  private pass(replayId: ReplayId): void {
    this.after = replayId;
    const shown = this.searching ? replayId.shown : this.resting.replayId;
    this.resting = { ...this.resting, after: replayId.token, replayId: shown };
  }

  private close(replayId: ReplayId, time: number): void {
    this.expected = this.head = undefined;
    this.after = replayId;
    this.rest({ transport: this.resting.transport, time, replayId: replayId.shown, after: replayId.token });
  }

  private rest(position: StreamPosition): void {
    this.arrival = undefined;
    this.resting = position;
  }
}

/** `shown` is at hand, while a token may have to be made. */
function sameId(one: ReplayId, other: ReplayId): boolean {
  return one.shown === other.shown && one.token === other.token;
}

function reset(): ConnectionFault {
  const message = 'The saved replay id no longer leads to the event that it was saved for.';
  return new ConnectionFault(message, { code: replayIdsReset, pace: 'soon' });
}
