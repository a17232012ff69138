/** A reader gives one source its events, from the journal and through any stages of its own. */
import type { Condition } from '../health.js';
import type { Message } from '../message.js';
import type { Checkpoint } from '../position.js';
import type { Journal } from './journal.js';

export interface SourceEvent {
  /** Never changed: the flow gets copies. An event that a late message names has none until it is read again. */
  message: Message | undefined;
  /** Events with one key never race each other through the flow. */
  readonly key: string | undefined;
  /** About how much memory it keeps alive. */
  readonly bytes: number;
  /** When it happened, as far as that is known. */
  readonly time: number;
  /** Its entry in the journal. */
  readonly stream?: string | undefined;
  readonly seq?: number | undefined;
  /** For one that has no entry, such as a snapshot row: the first entry of `stream` that comes after it. */
  readonly nextSeq?: number | undefined;
}

/** The first entry that comes after an event. */
export function seqAfter({ seq, nextSeq }: SourceEvent): number | undefined {
  return seq === undefined ? nextSeq : seq + 1;
}

export interface Batch<C extends Checkpoint = Checkpoint> {
  readonly events: readonly SourceEvent[];
  /** Where to go on so as to get the events from `index` on. With their count, it is the end of the batch. */
  checkpoint(index: number): C | undefined;
}

/** A batch that only moves the checkpoint. */
export function checkpointOnly<C extends Checkpoint>(checkpoint: C | undefined): Batch<C> {
  return { events: [], checkpoint: () => checkpoint };
}

/** Entries to make events of once more. */
export interface Rereading {
  stream: string;
  from: number;
  to: number;
  /** Only the events of these records. */
  keys?: ReadonlySet<string>;
}

export interface Reader<C extends Checkpoint = Checkpoint> {
  /**
   * Whose place it is. May log in. Called before each reading, since the same settings can come to mean another org.
   * An empty `nodeId` gives the place to the channel, and not to a node.
   */
  identify(signal: AbortSignal): Promise<{ owner: string; channel: string; nodeId?: string }>;
  /**
   * The events after `from`, or after the node's start setting if there is none. It is pulled only as fast as the flow
   * takes events. Its first batch comes soon, and has a checkpoint. After a fault it is called again.
   */
  read(from: C | undefined, journal: Journal, signal: AbortSignal): AsyncIterable<Batch<C>>;
  reread(request: Rereading, journal: Journal, signal: AbortSignal): Promise<SourceEvent[]>;
  /** What to show while the flow has no trouble. It calls the journal's `onChange` when that changes. */
  condition(journal: Journal): Condition;
}
