import type { StoredAttempt } from '../../store/consumer.js';
import { restoreMessage, storeMessage, type Message } from '../message.js';
import type { AttemptData } from '../source/attempt.js';
import { anyDestination } from './waiting-lists.js';

/** What an outbox knows of a message, apart from its content. */
export interface Envelope {
  readonly destination: string;
  readonly received: number;
  /** The id of its row, once it has one. */
  id?: number | undefined;
  /** The error that has been reported for it. */
  error?: string | undefined;
  parkings: number;
  /** Set while it is parked: when it is tried next. */
  due?: number | undefined;
}

export interface OutboxMessage extends Envelope {
  /** As it arrived, or the part of it that has not been published. */
  copy: Message;
}

/** A message that stays in memory only until it is written. As text it takes less, and its size is known. */
export interface LeavingMessage extends Envelope {
  readonly data: string;
}

export function toLeaving(message: OutboxMessage): LeavingMessage {
  const { destination, received, id, error, parkings, due } = message;
  return { destination, received, id, error, parkings, due, data: dataOf(message) };
}

export function toRow(message: OutboxMessage | LeavingMessage, id: number, nodeId: string): StoredAttempt {
  const { destination, received, error, parkings, due } = message;
  const outcome = due !== undefined ? 'parked' : error === undefined ? 'waiting' : 'retrying';
  const key = destination === anyDestination ? undefined : destination;
  const data = 'data' in message ? message.data : dataOf(message);
  return { id, key, outcome, tries: parkings, error, nodeId, received, due, data };
}

export function fromRow({ id, key, received, error, data }: StoredAttempt): OutboxMessage {
  const { message, parkings = 0 } = JSON.parse(data) as AttemptData;
  const copy = restoreMessage(message!);
  return { id, copy, destination: key ?? anyDestination, received, error: error ?? undefined, parkings };
}

function dataOf({ copy, parkings }: OutboxMessage): string {
  try {
    return JSON.stringify({ message: storeMessage(copy).value, parkings });
  } catch {
    // A property that throws when it is read must not keep this message, or those behind it, from the store.
    return JSON.stringify({ message: Object.assign({}, ...Object.keys(copy).map(readable)) as Message, parkings });
  }

  function readable(name: string): Message {
    try {
      return storeMessage({ [name]: copy[name] }).value;
    } catch {
      return {};
    }
  }
}
