import { restoreMessage, storeMessage } from '../message.js';
import type { OutboxRows } from '../output/outbox-rows.js';
import type { Outbox } from '../output/outbox.js';
import type { Item } from '../output/publisher.js';
import type { FailingOutput } from './live-source.js';
import { seenEnded, type Content, type Live, type SeenAttempt, type Target } from './live.js';

export class LiveOutbox implements Live {
  constructor(
    readonly consumerId: string,
    private readonly outbox: Outbox<Item>,
    private readonly rows: OutboxRows,
    private readonly outage: FailingOutput | undefined,
  ) {}

  /** A message that has no id yet is about to be published, or to get a row. */
  look(): ReturnType<Live['look']> {
    const { outage, rows } = this;
    const attempts = [...this.outbox.messages].flatMap(({ id, copy, received, parkings, error }): SeenAttempt | [] => {
      if (id === undefined) return [];
      const content = (): Content => ({ message: storeMessage(copy).value });
      const outcome = outage ? 'retrying' : 'working';
      return { id, outcome, received, content, tries: parkings, error: outage?.error ?? error, bytes: 0 };
    });
    return { attempts: attempts.concat(rows.recent.items.map(seenEnded)) };
  }

  flush(): Promise<void> {
    return this.rows.save();
  }

  retry(targets: readonly Target[]): void {
    this.rows.parked.retry(idsOf(targets));
    this.outage?.tryNow();
  }

  async skip(targets: readonly Target[]): Promise<number> {
    await this.outbox.skip(idsOf(targets));
    return targets.length;
  }

  async sendAgain(targets: readonly Target[]): Promise<number> {
    for (const { message } of targets) this.outbox.sendAgain(restoreMessage(message!));
    await this.rows.save();
    return targets.length;
  }

  async forget(ids: ReadonlySet<number>): Promise<void> {
    await this.outbox.skip(ids);
    this.rows.recent.remove(ids);
  }
}

function idsOf(targets: readonly Target[]): Set<number> {
  return new Set(targets.flatMap(({ attemptIds }) => attemptIds));
}
