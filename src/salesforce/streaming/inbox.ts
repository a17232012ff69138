import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Receiver } from './transport.js';

/** One response, not yet decoded. */
export interface RawBatch {
  /** How much of it is left to hand over. One that starts at 0 holds no event. */
  readonly bytes: number;
  /** Decodes the next part, and gives it to the receiver. The result is the number of messages that come of it. */
  handOver(): Promise<number> | number;
}

/** About as many as a flow finishes in a turn of the event loop. */
export const messagesPerTurn = 200;
let lastTurn = Promise.resolve();

/**
 * Subscriptions take turns of the event loop, in order, and wait longer after a larger part. However many are busy, they
 * leave the flows time to finish what has been decoded, and memory holds little of it.
 */
function turnAfter(messages: number): Promise<void> {
  return (lastTurn = lastTurn.then(async () => {
    do await nextTurn();
    while ((messages -= messagesPerTurn) >= messagesPerTurn);
  }));
}

const lettingGo = new Error('The receiver was not ready for too long.');

/**
 * What a subscription has received and not handed over yet. Salesforce counts every delivery against an
 * allocation, so nothing received is thrown away; and it waits undecoded, which takes a fraction of the memory.
 */
export class Inbox {
  bytes = 0;
  /** Aborted when receiving must stop: on the subscription's abort, on `letGo`, or when a handover fails. */
  readonly receiving: AbortSignal;
  /** Called after each handover. */
  onProgress: (() => void) | undefined;
  private readonly stop = new AbortController();
  private readonly batches: RawBatch[] = [];
  private handingOver: Promise<void> | undefined;

  constructor(
    private readonly receiver: Receiver,
    private readonly signal: AbortSignal,
  ) {
    this.receiving = AbortSignal.any([signal, this.stop.signal]);
  }

  /** Settles as `receive` does, but only once all that it added is handed over. Letting go is no failure. */
  async run(receive: () => Promise<void>): Promise<void> {
    try {
      await receive();
    } catch (error) {
      if (!this.hasLetGo) throw error;
    } finally {
      this.stop.abort();
      await this.handingOver;
    }
  }

  add(batch: RawBatch): void {
    this.batches.push(batch);
    this.bytes += batch.bytes;
    if (this.handingOver) return;
    this.handingOver = this.handOverAll();
    this.handingOver.catch((error: unknown) => {
      this.bytes = 0;
      this.stop.abort(error);
    });
  }

  letGo(): void {
    this.stop.abort(lettingGo);
  }

  get hasLetGo(): boolean {
    return this.receiving.reason === lettingGo;
  }

  /** After a failure `handingOver` stays set, so that nothing later can overtake what failed. */
  private async handOverAll(): Promise<void> {
    for (let batch = this.batches[0], messages = 0; batch; batch = this.batches[0]) {
      // Lets the request for more leave first, and the flow work between the parts of a large response.
      await turnAfter(messages);
      const before = batch.bytes;
      if (before > 0) await this.receiver.ready(this.signal);
      this.signal.throwIfAborted();
      messages = await batch.handOver();
      this.bytes -= before - batch.bytes;
      if (batch.bytes === 0) this.batches.shift();
      this.onProgress?.();
    }
    this.handingOver = undefined;
  }
}
