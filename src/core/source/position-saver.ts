import { asConnectionFault, type ConnectionFault } from '../faults.js';
import type { Position } from './feed.js';
import type { Claim } from './position-store.js';

/** Writes the newest position soon after it changes, one write at a time. */
export class PositionSaver {
  private saved: Position | undefined;
  private wanted: Position | undefined;
  private timer: NodeJS.Timeout | undefined;
  private writing: Promise<void> = Promise.resolve();

  constructor(
    private readonly claim: Claim,
    private readonly delayMs: number,
    private readonly onFault: (fault: ConnectionFault) => void,
  ) {
    this.saved = this.wanted = claim.position;
  }

  update(position: Position | undefined): void {
    if (position === this.wanted) return;
    this.wanted = position;
    this.timer ??= setTimeout(() => {
      this.flush().catch((error: unknown) => this.onFault(asConnectionFault(error)));
    }, this.delayMs);
  }

  flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const write = async (): Promise<void> => {
      const position = this.wanted;
      if (position === this.saved) return;
      await this.claim.save(position);
      this.saved = position;
    };
    this.writing = this.writing.then(write, write);
    return this.writing;
  }
}
