import type { Message } from '../message.js';
import { queueLimits } from './queue-limits.js';
import { weigh } from './serialise.js';
import type { Submission } from './submission.js';

/** No less than an open outbox takes at once. */
const mostBytes = 1.25 * queueLimits.bytes;

/** What an outbox has been given while it is not yet known whether older messages are stored. It is all in memory. */
export class EarlyMessages {
  private readonly list: { submission: Submission; copy: Message }[] = [];
  private bytes = 0;

  hasRoom(mostMessages: number): boolean {
    return this.list.length < mostMessages && this.bytes < mostBytes;
  }

  add(submission: Submission, copy: Message): void {
    this.list.push({ submission, copy });
    try {
      this.bytes += weigh(copy.payload, mostBytes);
    } catch {
      // The output refuses such a payload, with the reason, in its turn.
    }
  }

  takeAll(): { submission: Submission; copy: Message }[] {
    this.bytes = 0;
    return this.list.splice(0);
  }
}
