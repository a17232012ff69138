import type { Cargo } from './cargo.js';
import type { SendEvent } from './internals.js';
import { type Manifest, stamp } from './manifest.js';

/** When a node completes several messages just after sending one, as Join does, their events travel on in that one. */
export class Merger {
  private sends: SendEvent[] | undefined;
  private sentCargo: Cargo | undefined;
  private merged: Cargo | undefined;
  private readonly absorbed = new Set<Cargo>();
  private readonly close = (): void => {
    if (this.merged?.openTrips === 0) this.manifest.forget(this.merged);
    this.sends = this.sentCargo = this.merged = undefined;
    if (this.absorbed.size > 0) this.absorbed.clear();
  };

  /** @param inferredAt The node's id, unless it is known to merge. */
  constructor(
    private readonly manifest: Manifest,
    private readonly inferredAt: string | undefined,
  ) {}

  sent(sends: SendEvent[], cargo: Cargo | undefined): void {
    if (this.sends) this.close();
    else process.nextTick(this.close);
    this.sends = sends;
    this.sentCargo = cargo;
  }

  completed(cargo: Cargo): void {
    if (!this.sends || cargo === this.sentCargo || this.absorbed.has(cargo)) return;
    this.absorbed.add(cargo);
    if (!this.merged) {
      // The messages are still on their wires, so they can be given the merged token before any node sees them.
      this.merged = this.manifest.branch(this.sentCargo, this.inferredAt);
      for (const { msg } of this.sends) stamp(msg, this.merged);
    }
    this.merged.absorb(cargo);
  }
}
