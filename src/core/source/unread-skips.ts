import type { Consumer } from '../../store/consumer.js';
import type { SourceEvent } from './reader.js';
import type { Saver } from './saver.js';

type Entry = Pick<SourceEvent, 'stream' | 'seq'>;

const nameOf = ({ stream, seq }: Entry): string => `${stream}.${seq}`;

/** The events that a person has skipped before the source has read them. Each has a row, so that a restart keeps it. */
export class UnreadSkips {
  private readonly rowIds = new Map<string, number>();

  constructor(
    private readonly consumer: Consumer,
    private readonly saver: Saver,
  ) {}

  async restore(): Promise<void> {
    for (const row of await this.consumer.unreadSkips()) this.rowIds.set(nameOf(row), row.id);
  }

  add(event: Entry & Pick<SourceEvent, 'time'>): void {
    const { stream, seq, time: received } = event;
    const row = this.consumer.unreadSkip({ stream, seq, received }, this.rowIds.get(nameOf(event)));
    this.rowIds.set(nameOf(event), row.id);
    this.saver.plan(row.id, row);
  }

  /** Says whether the event was one of them. */
  cancel(event: Entry): boolean {
    const id = this.rowIds.size === 0 ? undefined : this.rowIds.get(nameOf(event));
    if (id === undefined) return false;
    this.rowIds.delete(nameOf(event));
    this.saver.plan(id, 'remove');
    return true;
  }
}
