import type { ConnectionFault } from '../../core/faults.js';

export const transports = ['auto', 'pubsub', 'rest'] as const;
export type Transport = (typeof transports)[number];

/** Which transport an output's Platform Events take. `auto` leaves Pub/Sub while it is out of reach, and comes back. */
export class TransportChoice {
  /** Set while `auto` is on REST: when to look for Pub/Sub again. */
  private nextProbe: number | undefined;

  constructor(
    readonly setting: Transport,
    private readonly probeMs: number,
    private readonly warn: (message: string) => void,
  ) {}

  get fallenBack(): boolean {
    return this.nextProbe !== undefined;
  }

  /** A choice with the same setting, which falls back and returns by itself. */
  copy(): TransportChoice {
    return new TransportChoice(this.setting, this.probeMs, this.warn);
  }

  /** `probe` never rejects. It runs beside the publishing, since a blocked port takes seconds to show. */
  wantsPubsub(probe: () => Promise<boolean>): boolean {
    if (this.nextProbe === undefined) return this.setting !== 'rest';
    if (performance.now() >= this.nextProbe) {
      this.nextProbe = Infinity;
      void probe().then((answers) => (this.nextProbe = answers ? undefined : performance.now() + this.probeMs));
    }
    return false;
  }

  /** False if the setting forbids it. */
  fallBack(cause: ConnectionFault): boolean {
    if (this.setting !== 'auto') return false;
    if (!this.fallenBack) this.warn(`Publishing over REST instead, which uses the org's API calls. ${cause.message}`);
    this.nextProbe ??= performance.now() + this.probeMs;
    return true;
  }
}
