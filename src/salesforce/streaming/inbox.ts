import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Receiver } from './transport.js';

/** One response, not yet decoded. */
export interface Parcel {
  /** How much of it is left to hand over. A parcel that starts at 0 holds no event, and needs no room. */
  readonly bytes: number;
  /** Decodes the next part, and gives it to the receiver. */
  handOver(): Promise<void> | void;
}

const lettingGo = new Error('There was no room for too long.');

/**
 * What a subscription has received and the receiver has no room for yet. Salesforce counts every delivery against an
 * allocation, so nothing received is thrown away; and it waits undecoded, which takes a fraction of the memory.
 */
export class Inbox {
  bytes = 0;
  /** Aborted when receiving must stop: on the subscription's abort, on `letGo`, or when a handover fails. */
  readonly receiving: AbortSignal;
  /** Called after each handover. */
  onProgress: (() => void) | undefined;
  private readonly stop = new AbortController();
  private readonly parcels: Parcel[] = [];
  private handingOver: Promise<void> | undefined;

  /** @param turn Awaited before each handover. */
  constructor(
    private readonly receiver: Receiver,
    private readonly signal: AbortSignal,
    private readonly turn: () => Promise<void> = nextTurn,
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
      if (this.bytes > 0 && !this.signal.aborted) this.receiver.draining();
      await this.handingOver;
    }
  }

  add(parcel: Parcel): void {
    this.parcels.push(parcel);
    this.bytes += parcel.bytes;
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
    for (let parcel = this.parcels[0]; parcel; parcel = this.parcels[0]) {
      // Lets the request for more leave first, and the flow work between the parts of a large response.
      await this.turn();
      const before = parcel.bytes;
      if (before > 0 && this.receiver.room() === 0) await this.receiver.waitForRoom(this.signal);
      this.signal.throwIfAborted();
      await parcel.handOver();
      this.bytes -= before - parcel.bytes;
      if (parcel.bytes === 0) this.parcels.shift();
      this.onProgress?.();
    }
    this.handingOver = undefined;
  }
}
