/** Narrows a stream down to the entries that may match, a span at a time, without parsing any. */
import type { ListedStream, Span } from '../../store/listing.js';
import type { Store } from '../../store/store.js';
import { blockOf, entriesPerBlock } from '../trail.js';
import type { Scope } from './scope.js';

export interface Candidates {
  /** Newest first. */
  seqs: number[];
  /** Whether nothing but an error or a receipt of a finished event can make it match. */
  isOnlyNoted(seq: number): boolean;
  /** Spares the next search for the same text from reading the entry again. */
  ruleOut(seq: number): void;
}

/** The store searches one span in a few milliseconds. */
const bytesPerSpan = 8_000_000;
const mostEntriesPerSpan = 16_384;
/** How far the dates of events can be out of order. */
const marginMs = 120_000;
const keptSearches = 4;
const keepSearchMs = 60_000;

/** Entries never change, so a search that is repeated, as by a live list, need only look at the new ones. */
const searches = new WeakMap<Store, Map<string, { masks: Map<string, Uint8Array>; expiry: NodeJS.Timeout }>>();

export class CandidateFinder {
  private readonly consumers: string[];
  private readonly spanSize: number;
  /** Before this, only an entry that has an attempt can match. */
  private readonly floor: number;
  /** Whether an entry without an attempt can match only if it is done. */
  private readonly needsNote: boolean;

  /** @param inMemory The entries that have an attempt in memory, newest first. */
  constructor(
    private readonly scope: Scope,
    private readonly stream: ListedStream,
    private readonly inMemory: readonly number[],
  ) {
    const { query, holderId } = scope;
    const { id, first, head, bytes } = stream;
    this.consumers = scope.consumers.map((consumer) => consumer.id);
    this.spanSize = Math.min(
      mostEntriesPerSpan,
      2 ** Math.round(Math.log2(1 + (bytesPerSpan * (head - first)) / (1 + bytes))),
    );
    if (first === head) this.spanSize = mostEntriesPerSpan;
    const places = holderId ? [] : scope.consumers.flatMap(({ place }) => (place?.stream === id ? place.seq : []));
    const wantsPassed = query.allows('passed') && (places.length > 0 || query.nodeId === undefined);
    const firstWaiting = query.allows('waiting') ? Math.min(...places) : Infinity;
    this.floor = wantsPassed || query.allows('done') ? first - (first % entriesPerBlock) : firstWaiting;
    this.needsNote = !wantsPassed && firstWaiting === Infinity;
  }

  /** Goes back from `before`. The store searches the next span while the caller reads this one. */
  async *spans(before: number): AsyncGenerator<Candidates> {
    let pending: Promise<Candidates> | undefined;
    for (let to = await this.endOfSpan(before); to > 0;) {
      this.scope.signal.throwIfAborted();
      const from = to - 1 - ((to - 1) % this.spanSize);
      const next = this.find({ stream: this.stream.id, from, to });
      next.catch(() => undefined);
      if (pending) yield await pending;
      pending = next;
      to = await this.endOfSpan(from);
    }
    if (pending) yield await pending;
  }

  private async endOfSpan(before: number): Promise<number> {
    if (before > this.floor || before === 0) return before;
    const stored = await this.scope.view.store.listing.lastAttempted(this.stream.id, before);
    return Math.max(stored ?? -1, this.inMemory.find((seq) => seq < before) ?? -1) + 1;
  }

  private async find(span: Span): Promise<Candidates> {
    const { consumers, scope } = this;
    const { holderId, outcomes } = scope;
    const { texts } = scope.query;
    const { listing } = scope.view.store;
    const blocksWith = async (some: readonly string[] | undefined): Promise<Set<number>> =>
      new Set(await listing.notedBlocks(span, { consumers, texts: some }));
    const blocks =
      span.to > this.floor && this.needsNote ? await blocksWith(holderId ? [holderId] : undefined) : undefined;
    const mayBePlain = span.to > this.floor && blocks?.size !== 0;
    const [mask, noted, stored] = await Promise.all([
      mayBePlain ? this.entriesIn(span) : undefined,
      mayBePlain && texts ? blocksWith(texts) : undefined,
      listing.attempted(span, { consumers, outcomes, texts }),
    ]);
    const attempted = new Set([...stored, ...this.inMemory.filter((seq) => seq >= span.from && seq < span.to)]);
    const seqs: number[] = [];
    for (let seq = span.to - 1; seq >= span.from; seq--) {
      const block = blockOf(seq);
      const isPlain =
        (mask?.[seq - span.from] || noted?.has(block)) && seq >= this.floor && (blocks?.has(block) ?? true);
      if (isPlain || (attempted.size > 0 && attempted.has(seq))) seqs.push(seq);
    }
    return {
      seqs,
      isOnlyNoted: (seq) => !mask?.[seq - span.from] && !attempted.has(seq),
      ruleOut: (seq) => void (mask && (mask[seq - span.from] = 0)),
    };
  }

  /** A 1 for each entry whose batch has the text and the time. */
  private async entriesIn(span: Span): Promise<Uint8Array> {
    const { view, query } = this.scope;
    const { texts, from, to } = query;
    const masks = texts && masksOf(view.store, JSON.stringify([query.text, query.recordId, from, to]));
    const key = `${span.stream}.${span.from}`;
    const known = masks?.get(key);
    if (known && known.length >= span.to - span.from) return known;
    const mask = new Uint8Array(span.to - span.from);
    const period = { since: from && Math.floor(from - marginMs), until: to && Math.floor(to + marginMs) };
    for (const { seq, next } of await view.store.listing.batchesIn(span, { texts, ...period })) {
      mask.fill(1, Math.max(0, seq - span.from), next - span.from);
    }
    masks?.set(key, mask);
    return mask;
  }
}

function masksOf(store: Store, search: string): Map<string, Uint8Array> {
  const kept = searches.get(store) ?? new Map<string, { masks: Map<string, Uint8Array>; expiry: NodeJS.Timeout }>();
  searches.set(store, kept);
  const { masks = new Map<string, Uint8Array>(), expiry } = kept.get(search) ?? {};
  clearTimeout(expiry);
  kept.delete(search);
  kept.set(search, { masks, expiry: setTimeout(() => kept.delete(search), keepSearchMs).unref() });
  if (kept.size > keptSearches) kept.delete(kept.keys().next().value!);
  return masks;
}
