import { scanLoose } from './loose-scan.js';
import { writeCursor, type Address, type Cursor, type Query } from './query.js';
import { Scope } from './scope.js';
import { StreamScan } from './stream-scan.js';
import type { Found } from './trace.js';
import type { View } from './view.js';

interface Scan {
  key: string;
  events: AsyncGenerator<Found>;
  next?: Found | undefined;
}

export interface SearchOptions {
  signal: AbortSignal;
  /** Where an earlier page has ended. */
  cursor?: Cursor | undefined;
  isThorough?: boolean;
}

/** The matching events of all stores, newest first. The events of one stream or consumer keep their order. */
export class Search {
  private readonly scans: Scan[] = [];
  private readonly reached: Cursor = {};

  constructor(
    views: readonly View[],
    query: Query,
    { signal, cursor = query.upTo, isThorough = false }: SearchOptions,
  ) {
    for (const view of views) {
      const scope = new Scope(view, query, isThorough, signal);
      const add = (
        name: string,
        top: number,
        isOwn: (address: Address) => boolean,
        scan: (end: number, addresses: Address[] | undefined) => AsyncGenerator<Found>,
      ): void => {
        const key = `${view.id}.${name}`;
        const end = cursor ? Math.min(top, cursor[key] ?? 0) : top;
        const addresses = query.addresses?.filter((address) => address.store === view.id && isOwn(address));
        if (end === 0 || addresses?.length === 0) return;
        this.reached[key] = end;
        this.scans.push({ key, events: scan(end, addresses) });
      };
      for (const stream of scope.consumers.length > 0 ? view.streams : []) {
        const isOwn = (address: Address): boolean => address.stream === stream.id;
        add(stream.id, stream.head, isOwn, (end, addresses) => new StreamScan(scope, stream, addresses).before(end));
      }
      for (const consumer of scope.consumers) {
        const top = consumer.inMemory.reduce((most, { id }) => Math.max(most, id), consumer.lastId ?? -1) + 1;
        const isOwn = (address: Address): boolean => address.stream === '' && address.consumer === consumer.id;
        add(`${consumer.id}.rows`, top, isOwn, (end, addresses) => scanLoose(scope, consumer, end, addresses));
      }
    }
  }

  /** Gives the events that have not been given yet. */
  get cursor(): string {
    return writeCursor(this.reached);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Found> {
    const advance = async (scan: Scan): Promise<void> => {
      scan.next = (await scan.events.next()).value as Found | undefined;
      if (!scan.next) delete this.reached[scan.key];
    };
    // One at a time, so that a write never waits behind many queries.
    for (const scan of this.scans) await advance(scan);
    for (;;) {
      let newest: Scan | undefined;
      for (const scan of this.scans) if (scan.next && scan.next.time > (newest?.next!.time ?? -Infinity)) newest = scan;
      if (!newest) return;
      this.reached[newest.key] = newest.next!.number;
      yield newest.next!;
      await advance(newest);
    }
  }
}
