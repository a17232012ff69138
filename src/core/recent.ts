import type { Message } from './message.js';
import type { Trail } from './trail.js';

/** A message that has ended without an entry in the journal or a row in the store. */
export interface Ended {
  id: number;
  outcome: 'done' | 'caught' | 'refused';
  message: Message;
  received: number;
  ended: number;
  bytes: number;
  tries: number;
  trail: Trail | undefined;
}

const mostMessages = 1000;
export const mostRecentBytes = 4_000_000;

/** The last few such messages of one node, oldest first, so that the event browser can show them. */
export class Recent {
  items: Ended[] = [];
  private bytes = 0;

  add(item: Ended): void {
    if (item.bytes > mostRecentBytes) return;
    this.items.push(item);
    this.bytes += item.bytes;
    while (this.items.length > mostMessages || this.bytes > mostRecentBytes) this.bytes -= this.items.shift()!.bytes;
  }

  remove(ids: ReadonlySet<number>): void {
    this.items = this.items.filter(({ id }) => !ids.has(id));
    this.bytes = this.items.reduce((sum, { bytes }) => sum + bytes, 0);
  }
}
