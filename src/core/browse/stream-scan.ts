/** Goes back through one stream, and gives the events that match. */
import type { ListedStream } from '../../store/listing.js';
import type { Message } from '../message.js';
import { CandidateFinder, type Candidates } from './candidates.js';
import { isEvent, timeOf } from './content.js';
import type { SeenAttempt } from './live.js';
import type { Address } from './query.js';
import type { Scope } from './scope.js';
import { besidesOf, loadContents, messageIn, traceOf, type Finish, type Found, type Trace } from './trace.js';
import type { ConsumerView } from './view.js';

/** By consumer and then by entry. */
type Index<T> = Map<string, Map<number, T[]>>;

/** The first page of a list needs few entries, and a count needs few queries. */
const groupSize = { first: 64, most: 2048 };
const none: never[] = [];

export class StreamScan {
  private readonly inMemory: Index<SeenAttempt> = new Map();
  private readonly sources: ConsumerView[];
  private batches: { seq: number; received: number; entries: unknown[] }[] = [];

  constructor(
    private readonly scope: Scope,
    private readonly stream: ListedStream,
    private readonly addresses: readonly Address[] | undefined,
  ) {
    this.sources = scope.consumers.filter(({ isOutbox }) => !isOutbox);
    for (const { id, inMemory } of this.sources) {
      for (const attempt of inMemory) {
        if (attempt.stream === stream.id && attempt.seq !== undefined)
          listAt(this.inMemory, id, attempt.seq!).push(attempt);
      }
    }
  }

  async *before(end: number): AsyncGenerator<Found> {
    const { scope } = this;
    let size = groupSize.first;
    for await (const candidates of this.candidates(end)) {
      for (let at = 0; at < candidates.seqs.length; at += size, size = Math.min(2 * size, groupSize.most)) {
        scope.signal.throwIfAborted();
        const seqs = candidates.seqs.slice(at, at + size);
        const [attempts, finishes] = await Promise.all([this.attemptsAt(seqs), this.finishesAt(seqs)]);
        for (const [index, seq] of seqs.entries()) {
          let traces = this.tracesAt(seq, attempts, finishes);
          if (candidates.isOnlyNoted(seq))
            traces = traces.filter((trace) => scope.query.matches(undefined, besidesOf(scope.view, trace)));
          if (traces.length === 0) continue;
          if (!this.batchOf(seq) && seq >= this.stream.first) await this.load(seqs, index);
          const found = await this.eventAt(seq, traces, candidates);
          if (found) yield found;
        }
      }
    }
  }

  private candidates(end: number): AsyncIterable<Candidates> | Iterable<Candidates> {
    const newestFirst = (seqs: number[]): number[] => [...new Set(seqs)].sort((one, other) => other - one);
    if (this.addresses) {
      const seqs = newestFirst(this.addresses.map(({ number }) => number).filter((seq) => seq < end));
      return [{ seqs, isOnlyNoted: () => false, ruleOut: () => undefined }];
    }
    const inMemory = newestFirst([...this.inMemory.values()].flatMap((bySeq) => [...bySeq.keys()]));
    return new CandidateFinder(this.scope, this.stream, inMemory).spans(end);
  }

  private async attemptsAt(seqs: number[]): Promise<Index<SeenAttempt>> {
    const index: Index<SeenAttempt> = new Map();
    for (const row of await this.scope.view.store.listing.attemptsAt(this.stream.id, seqs)) {
      listAt(index, row.consumer, row.seq!).push(row);
    }
    return index;
  }

  private async finishesAt(seqs: number[]): Promise<Index<Finish>> {
    const index: Index<Finish> = new Map();
    for (const { consumer, notes } of await this.scope.view.store.listing.notesAt(this.stream.id, seqs)) {
      for (const [time, runs, trails] of notes) {
        for (const [from, to] of runs)
          for (let seq = from; seq < to; seq++) listAt(index, consumer, seq).push({ time });
        for (const [seq, trail] of trails) listAt(index, consumer, seq).at(-1)!.trail = trail;
      }
    }
    return index;
  }

  private tracesAt(seq: number, rows: Index<SeenAttempt>, finishes: Index<Finish>): Trace[] {
    const { scope, addresses } = this;
    const entry = { stream: this.stream.id, seq };
    const traces: Trace[] = [];
    for (const consumer of this.sources) {
      const [stored = none, newer] = [rows.get(consumer.id)?.get(seq), this.inMemory.get(consumer.id)?.get(seq)];
      const attempts = newer ? stored.filter((row) => !newer.some(({ id }) => id === row.id)).concat(newer) : stored;
      const trace = traceOf(consumer, entry, attempts, finishes.get(consumer.id)?.get(seq) ?? none);
      if (trace) traces.push(trace);
      else if (scope.isThorough && attempts.length > 0)
        traces.push({ consumer, outcome: 'passed', attempts, finishes: none });
    }
    if (traces.length === 0 && scope.query.nodeId === undefined)
      traces.push({ consumer: undefined, outcome: 'passed', attempts: none, finishes: none });
    const isAsked = (trace: Trace): boolean =>
      addresses?.some(({ number, consumer }) => number === seq && (!consumer || consumer === trace.consumer?.id)) ??
      true;
    return traces.filter((trace) => scope.allows(trace) && isAsked(trace));
  }

  private batchOf(seq: number): StreamScan['batches'][number] | undefined {
    return this.batches.find((batch) => seq >= batch.seq && seq < batch.seq + batch.entries.length);
  }

  /** Loads the batch of one entry, and those of the entries that follow it in the list without a hole. */
  private async load(seqs: readonly number[], index: number): Promise<void> {
    let last = index;
    while (seqs[last + 1] === seqs[last]! - 1) last++;
    const span = { stream: this.stream.id, from: seqs[last]!, to: seqs[index]! + 1 };
    this.batches = await this.scope.view.store.listing.lastBatches(span);
  }

  private async eventAt(seq: number, all: Trace[], candidates: Candidates): Promise<Found | undefined> {
    const { view, query, isThorough } = this.scope;
    const batch = this.batchOf(seq);
    const entry = batch?.entries[seq - batch.seq];
    const isJournalled = isEvent(entry);
    const isMatch = isJournalled && query.matches(entry);
    // With both, the record may be in the entry and the text in an error.
    if (!isMatch && !(query.text && query.recordId)) candidates.ruleOut(seq);
    let message: Message | undefined = isJournalled ? entry : undefined;
    const traces = isMatch ? all : [];
    for (const trace of isMatch ? none : all) {
      if (trace.attempts.length === 0 && !trace.finishes.some(({ trail }) => trail)) continue;
      if (trace.attempts.length > 0) await loadContents(view, trace);
      message ??= messageIn(view, trace.contents ?? none);
      if ((message || isThorough) && query.matches(message, besidesOf(view, trace))) traces.push(trace);
    }
    if (traces.length === 0) return undefined;
    message ??= {};
    const time = timeOf(message) ?? batch?.received ?? traces[0]!.attempts[0]?.received ?? 0;
    const { id: stream, channel } = this.stream;
    return query.isInTime(time)
      ? { view, stream, number: seq, time, channel, message, isJournalled, traces }
      : undefined;
  }
}

function listAt<T>(index: Index<T>, consumer: string, seq: number): T[] {
  let bySeq = index.get(consumer);
  if (!bySeq) index.set(consumer, (bySeq = new Map<number, T[]>()));
  let items = bySeq.get(seq);
  if (!items) bySeq.set(seq, (items = []));
  return items;
}
