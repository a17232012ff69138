/** What the browser needs of a source or an outbox that runs in this process. */
import type { Message } from '../message.js';
import { storeMessage } from '../message.js';
import type { Checkpoint } from '../position.js';
import type { Ended } from '../recent.js';
import type { AttemptData } from '../source/attempt.js';
import { unfinished, type Standing } from './api.js';

/** Messages are in the form in which they are stored. */
export type Content = Pick<AttemptData, 'message' | 'trail' | 'flow'>;

/** One attempt, from its row or from memory. */
export interface SeenAttempt {
  id: number;
  stream?: string | undefined;
  seq?: number | null | undefined;
  outcome: Standing;
  tries: number;
  error?: string | null | undefined;
  nodeId?: string | null | undefined;
  due?: number | null | undefined;
  changed?: number | undefined;
  received: number;
  bytes: number;
  /** Set if it was skipped before its source had read it. */
  unread?: number;
  /** Absent for a row whose data has not been loaded. */
  content?: () => Content;
}

/** One event of one consumer, to be changed. */
export interface Target {
  /** Empty if it has no entry in the journal. */
  stream: string;
  seq: number;
  key: string | undefined;
  time: number;
  /** Its attempts that are not finished. */
  attemptIds: number[];
  /** Only to send again an event that has no entry in the journal any more. */
  message?: Message | undefined;
}

export interface Live {
  readonly consumerId: string;
  /** What is in memory at this moment, which is newer than any row. */
  look(): { place?: Checkpoint | undefined; attempts: SeenAttempt[] };
  /** Writes what has left memory. */
  flush(): Promise<void>;
  retry(targets: readonly Target[]): void;
  /** These two give the number of events that they have changed. */
  skip(targets: readonly Target[]): Promise<number>;
  sendAgain(targets: readonly Target[]): Promise<number>;
  /** Drops attempts from memory, and writes no more of them. */
  forget(attemptIds: ReadonlySet<number>): Promise<void>;
  /** Sources only: the same for entries that have been erased from the journal. */
  forgetEntries?(stream: string, seqs: ReadonlySet<number>): Promise<void>;
}

export function isUnfinished(outcome: Standing): boolean {
  return unfinished.includes(outcome);
}

export function seenEnded({ id, outcome, message, received, ended, bytes, tries, trail }: Ended): SeenAttempt {
  const { message: error, nodeId } = (outcome !== 'done' && trail?.errors?.at(-1)) || {};
  const content = (): Content => ({ message: storeMessage(message).value, trail });
  return { id, outcome, tries, error, nodeId, received, changed: ended, bytes, content };
}
