import type { StoredAttempt } from '../../store/consumer.js';
import { restoreMessage, storeMessage, type Message } from '../message.js';
import type { Outcome } from '../outcome.js';
import type { Ended } from '../recent.js';
import type { Trail } from '../trail.js';
import type { Batch, SourceEvent } from './reader.js';

/**
 * An outcome, with `working` told apart further. Later events of its record need not wait for these two:
 *
 * - `queued`: in an output that keeps order.
 * - `collecting`: in a node that waits for more events, such as Join.
 */
export type State = Outcome | 'queued' | 'collecting';

export interface Failure {
  /** A sentence that names the node. */
  message: string;
  nodeId: string | undefined;
}

/** For a sender that waits for the outcome, and sends again by itself unless it is told of success. */
export interface Reply {
  settle(error?: Error): void;
  /** Aborted when the sender stops waiting. */
  readonly abandoned: AbortSignal;
}

/** The `data` column of an attempt. */
export interface AttemptData {
  message?: Message | undefined;
  nextSeq?: number | undefined;
  overtaken?: boolean;
  provisional?: boolean;
  parkings?: number;
  late?: boolean;
  trail?: Trail | undefined;
  /** Where its messages are in the flow. Only the sender reads it. */
  flow?: unknown;
}

/** All that one source knows of one unfinished event. */
export class Attempt {
  state: State = 'waiting';
  /** How often it, or a message of it, has been sent. */
  tries = 0;
  /** Its latest failure, until it is through. */
  failure: Failure | undefined = undefined;
  /** Its errors and receipts. Most attempts have none. */
  trail: Trail | undefined = undefined;
  parkings = 0;
  /** Until when it is sent again if the node that has not confirmed it loses its state. */
  unconfirmedUntil: number | undefined = undefined;
  /** A later event of its record may have gone ahead of it. */
  overtaken = false;
  /** Its row was written while it was moving. After a crash, it may repeat nodes that later events have passed. */
  provisional = false;
  /** It stands for a message that came after its event seemed finished. */
  late = false;
  /** Part of it has taken effect, so its sender must not send it again. */
  partlyDone = false;
  reply: Reply | undefined = undefined;
  /** What was stored of its way through the flow, until it is sent. */
  flow: unknown = undefined;
  /** Its place in a batch, until it is stored. The checkpoint stays before it that long. */
  batch: Batch | undefined = undefined;
  index = 0;
  /** The store has a row for it, or is about to. */
  stored = false;
  /** While its row is missing or out of date: the saver's round in which it became so, and its neighbours in that list. */
  unsavedSince: number | undefined = undefined;
  previous: Attempt | undefined = undefined;
  next: Attempt | undefined = undefined;
  /** What `RecordOrder` knows of its record, while it is in the flow. */
  record: unknown = undefined;
  /** The sender's own record of it. */
  tracking: unknown = undefined;

  constructor(
    readonly id: number,
    readonly event: SourceEvent,
  ) {}

  static from(row: StoredAttempt): Attempt {
    const {
      message,
      nextSeq,
      flow,
      trail,
      overtaken = false,
      provisional = false,
      parkings = 0,
      late = false,
    } = JSON.parse(row.data) as AttemptData;
    const attempt = new Attempt(row.id, {
      message: message && restoreMessage(message),
      key: row.key ?? undefined,
      bytes: row.data.length,
      time: row.received,
      stream: row.stream ?? undefined,
      seq: row.seq ?? undefined,
      nextSeq,
    });
    const failure = row.error ? { message: row.error, nodeId: row.nodeId ?? undefined } : undefined;
    if (row.outcome === 'unconfirmed') attempt.unconfirmedUntil = row.due ?? undefined;
    return Object.assign(attempt, {
      flow,
      trail,
      overtaken,
      provisional,
      parkings,
      late,
      failure,
      tries: row.tries,
      stored: true,
    });
  }

  get outcome(): Outcome {
    return this.state === 'queued' || this.state === 'collecting' ? 'working' : this.state;
  }

  /** Whether later events of its record wait for it. */
  get blocksRecord(): boolean {
    return this.state === 'working' || this.state === 'retrying' || this.state === 'parked';
  }

  toEnded(outcome: Ended['outcome']): Ended {
    const { id, tries, trail } = this;
    const { message = {}, time: received, bytes } = this.event;
    return { id, outcome, message, received, ended: Date.now(), bytes, tries, trail };
  }

  toRow(flow: unknown, holderId: string | undefined, due: number | undefined): StoredAttempt {
    const { message, key, time, stream, seq, nextSeq } = this.event;
    const data: AttemptData = { message: message && storeMessage(message).value, nextSeq, flow, trail: this.trail };
    // What overtakes it after this write is not noted in the row.
    if (this.overtaken || (this.state !== 'waiting' && !this.blocksRecord)) data.overtaken = true;
    if (this.provisional) data.provisional = true;
    if (this.parkings > 0) data.parkings = this.parkings;
    if (this.late) data.late = true;
    const { id, outcome, tries, failure } = this;
    const nodeId = failure?.nodeId ?? holderId;
    return {
      id,
      key,
      outcome,
      tries,
      error: failure?.message,
      nodeId,
      stream,
      seq,
      received: time,
      due,
      data: JSON.stringify(data),
    };
  }
}

/** Names the event by ids that the event browser finds. */
export function describe({ event: { message, key } }: Attempt): string {
  const { replayId, messageId } = (message?.salesforce ?? message?.boomi ?? {}) as Record<string, string | undefined>;
  const id = replayId ?? messageId;
  return `${id === undefined ? 'one event' : `event ${id}`}${key === undefined ? '' : ` of ${key}`}`;
}
