/** A stage is a reader that passes on the events of another. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Condition } from '../health.js';
import type { Checkpoint } from '../position.js';
import type { Timings } from '../timings.js';
import type { Journal } from './journal.js';
import type { Batch, Reader, Rereading, SourceEvent } from './reader.js';
import type { Session } from './session.js';

/** Changes nothing until a method is overridden. */
export class Stage<C extends Checkpoint> implements Reader<C> {
  constructor(protected readonly inner: Reader<C>) {}

  identify(signal: AbortSignal): ReturnType<Reader['identify']> {
    return this.inner.identify(signal);
  }

  read(from: C | undefined, journal: Journal, signal: AbortSignal): AsyncIterable<Batch<C>> {
    return this.inner.read(from, journal, signal);
  }

  reread(request: Rereading, journal: Journal, signal: AbortSignal): Promise<SourceEvent[]> {
    return this.inner.reread(request, journal, signal);
  }

  condition(journal: Journal): Condition {
    return this.inner.condition(journal);
  }
}

/** `replacements` stand for the batch's events from `start` on. An undefined one is dropped, and the checkpoint passes it. */
export function withEvents<C extends Checkpoint>(
  batch: Batch<C>,
  replacements: readonly (SourceEvent | undefined)[],
  start = 0,
): Batch<C> {
  const events: SourceEvent[] = [];
  const indexes: number[] = [];
  replacements.forEach((event, index) => {
    if (!event) return;
    events.push(event);
    indexes.push(index);
  });
  return { events, checkpoint: (index) => batch.checkpoint(start + (indexes[index] ?? replacements.length)) };
}

/** Resolves when the store has the checkpoint after the last batch, which waits until its events are finished or stored. */
export async function untilSaved({ window }: Session, { saveMs }: Timings, signal: AbortSignal): Promise<void> {
  for (;;) {
    await window.saver.flush();
    if (JSON.stringify(window.saver.saved) === JSON.stringify(window.received)) return;
    await sleep(saveMs, undefined, { signal });
  }
}
