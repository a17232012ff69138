/** Removes what a search finds from the store and from memory, for every source. */
import type { ChangeAnswer } from './api.js';
import { detail, remainsOf } from './content.js';
import { isUnfinished, type SeenAttempt } from './live.js';
import type { Search } from './search.js';
import type { ConsumerView, View } from './view.js';

const entriesPerQuery = 1000;

class StoreErasure {
  /** By stream. */
  readonly entries = new Map<string, Set<number>>();
  readonly attempts = new Map<ConsumerView, Set<number>>();
  readonly records = new Set<string>();
  /** The events that another instance may still have in memory. */
  readonly elsewhere = new Set<string>();

  constructor(private readonly view: View) {}

  /** Another instance would write an unfinished attempt again, so its row stays for that instance to find. */
  addAttempt(consumer: ConsumerView, { id, outcome }: SeenAttempt, event: string): void {
    if (isElsewhere(consumer) && isUnfinished(outcome)) this.elsewhere.add(event);
    else setAt(this.attempts, consumer).add(id);
  }

  /** The journal goes first, so that no source can take an event again after it has dropped it. */
  async run(): Promise<void> {
    const { store, consumers } = this.view;
    for (const [stream, seqs] of this.entries) {
      await store.erasure.entries(stream, seqs, remainsOf);
      await Promise.all(consumers.map(async ({ live }) => live?.forgetEntries?.(stream, seqs)));
      await this.findAttempts(stream, [...seqs]);
    }
    for (const [consumer, ids] of this.attempts) {
      await consumer.live?.forget(ids);
      await store.erasure.attempts(consumer.id, [...ids]);
    }
    for (const [stream, seqs] of this.entries) await store.erasure.trails(stream, seqs);
    await store.erasure.memories([...this.records]);
    await store.engine.scrub();
  }

  private async findAttempts(stream: string, seqs: number[]): Promise<void> {
    const { store, consumers } = this.view;
    for (let at = 0; at < seqs.length; at += entriesPerQuery) {
      for (const row of await store.listing.attemptsAt(stream, seqs.slice(at, at + entriesPerQuery))) {
        const consumer = consumers.find(({ id }) => id === row.consumer);
        if (consumer) this.addAttempt(consumer, row, `${stream}.${row.seq}`);
      }
    }
    for (const { place } of consumers.filter(isElsewhere)) {
      for (const seq of seqs) if (place?.stream === stream && seq >= place.seq) this.elsewhere.add(`${stream}.${seq}`);
    }
  }
}

/** Every store is scrubbed, since it may have the remains of events that were deleted earlier. */
export async function erase(
  views: readonly View[],
  search: Search,
  recordId: string | undefined,
): Promise<ChangeAnswer> {
  const erasures = new Map(views.map((view) => [view, new StoreErasure(view)]));
  let count = 0;
  for await (const { view, stream, number, message, traces } of search) {
    const erasure = erasures.get(view)!;
    const { consumer, current } = traces[0]!;
    if (stream) setAt(erasure.entries, stream).add(number);
    else erasure.addAttempt(consumer!, current!, `${consumer!.id}.${number}`);
    const record = detail(message, 'recordId');
    if (record !== undefined) erasure.records.add(record);
    count++;
  }
  let elsewhere = 0;
  for (const erasure of erasures.values()) {
    if (recordId !== undefined) erasure.records.add(recordId);
    await erasure.run();
    elsewhere += erasure.elsewhere.size;
  }
  return { count: count - elsewhere, elsewhere };
}

function isElsewhere({ leased, live }: ConsumerView): boolean {
  return leased === 1 && !live;
}

function setAt<K>(map: Map<K, Set<number>>, key: K): Set<number> {
  return map.get(key) ?? map.set(key, new Set()).get(key)!;
}
