/** What the journal holds of a Salesforce channel. It is stored as JSON, so no field may change its meaning. */
import type { Message } from '../../core/message.js';
import type { Incomplete } from './transport.js';

export interface EventDetails extends Message {
  replayId?: string;
  createdDate?: string;
  recordId?: string;
  entity?: string;
  changeType?: string;
  changedFields?: string[];
}

/** One message, as the flow gets it but for the last two fields. */
export interface EventEntry extends Message {
  topic: string;
  payload: unknown;
  salesforce: EventDetails;
  /** Its record must be read from the org. */
  incomplete?: Exclude<Incomplete, 'overflow'>;
  /** The number of its event among those with one replay id, from the second on. */
  sibling?: number;
}

/** Something other than an event. Each source deals with it in its own way. Events after `since` may be missing. */
export type Marker = { time: number; since: number; replayId: string | undefined } & (
  | {
      marker: 'gap';
      cause: string;
      /** Where the place was lost for its age alone: no event after this time is missing. */
      wholeAfter?: number | undefined;
    }
  | { marker: 'overflow'; entity: string; wildcard: boolean }
  | { marker: 'undecodable'; schemaId: string | undefined; reason: string; raw: string }
);

/** What is left of an event that a person has erased. */
export interface Erased {
  marker: 'erased';
  time: number;
  replayId: string | undefined;
}

export type Entry = EventEntry | Marker | Erased;

export function isMarker(entry: Entry): entry is Marker | Erased {
  return 'marker' in entry;
}

/** 0 if it is unreadable. */
export function timeOf(entry: Entry): number {
  return isMarker(entry) ? entry.time : Date.parse(entry.salesforce.createdDate ?? '') || 0;
}

export function replayIdOf(entry: Entry): string | undefined {
  return isMarker(entry) ? entry.replayId : entry.salesforce.replayId;
}

export function messageIn(entry: EventEntry): EventEntry {
  if (!entry.incomplete && !entry.sibling) return entry;
  const { topic, payload, salesforce } = entry;
  return { topic, payload, salesforce };
}
