import { asConnectionFault, type ConnectionFault } from '../faults.js';
import type { Position, StreamName } from './feed.js';
import { PositionSaver } from './position-saver.js';
import type { Claim } from './position-store.js';

export interface TenureOptions {
  saveMs: number;
  /** The position cannot be saved: for now, or for good if the tenure is `lost`. Never called after `end`. */
  onCannotSave(fault: ConnectionFault): void;
}

/** The time for which a source holds the claim to one stream, and saves its position there. */
export class Tenure {
  private readonly saver: PositionSaver;
  private ended = false;

  constructor(
    private readonly name: StreamName,
    private readonly claim: Claim,
    options: TenureOptions,
  ) {
    const report = (fault: ConnectionFault): void => {
      if (!this.ended) options.onCannotSave(fault);
    };
    this.saver = new PositionSaver(claim, options.saveMs, report);
    claim.lost.addEventListener('abort', () => report(asConnectionFault(claim.lost.reason)));
  }

  get lost(): boolean {
    return this.claim.lost.aborted;
  }

  /** Another instance may be delivering by now, though `lost` does not say so yet. */
  get lapsed(): boolean {
    return this.claim.lapsed?.() ?? false;
  }

  covers({ owner, channel }: StreamName): boolean {
    return !this.lost && owner === this.name.owner && channel === this.name.channel;
  }

  saveSoon(position: Position | undefined): void {
    if (!this.lost) this.saver.update(position);
  }

  flush(): Promise<void> {
    return this.saver.flush();
  }

  /** Saves the position and gives up the claim. Resolves with the fault if a position that was still ours is unsaved. */
  async end(): Promise<ConnectionFault | undefined> {
    this.ended = true;
    const fault = await this.flush().then(
      () => undefined,
      (error: unknown) => (this.lost ? undefined : asConnectionFault(error)),
    );
    await this.claim.release();
    return fault;
  }
}
