import { ConnectionFault } from '../../core/faults.js';
import type { Notice } from '../../core/source/feed.js';
import { pubsubCarries, type Channel } from '../channel.js';
import { CometdTransport } from './cometd/cometd-transport.js';
import type { Org } from '../org.js';
import { mayNotCarry } from './pubsub/errors.js';
import { PubsubTransport } from './pubsub/pubsub-transport.js';
import { pubsubUnreachable, type Transport } from './transport.js';
import type { StreamPosition } from './position.js';

export type TransportSetting = 'auto' | Transport['name'];

export const transportLabels: Record<Transport['name'], string> = { cometd: 'CometD', pubsub: 'Pub/Sub' };

/** Each change of transport replays the channel, so once CometD has worked, `auto` stays there for the node's life. */
export class TransportChoice {
  current: Transport;
  private unreachableSince: number | undefined;
  /** Set while CometD is on trial for an event that Pub/Sub refused. */
  private refusedBy: Transport | undefined;
  private nextTrialAt = 0;

  constructor(
    private readonly org: Org,
    private readonly setting: TransportSetting,
    private readonly channel: Channel,
  ) {
    const pubsub = setting !== 'cometd' && pubsubCarries(channel);
    this.current = pubsub ? new PubsubTransport(org) : new CometdTransport(org);
  }

  worked(): void {
    this.unreachableSince = undefined;
    this.refusedBy = undefined;
  }

  /** Moves to CometD if this error calls for it, and then gives the notice that says so. */
  fallBack(error: unknown, position: StreamPosition): Notice | undefined {
    if (this.setting !== 'auto' || !(error instanceof ConnectionFault)) return;
    if (this.refusedBy && error.pace === 'slow') {
      // Both refuse it, so the name or a right is wrong. Once that is mended, Pub/Sub is the one to use.
      this.current = this.refusedBy;
      this.refusedBy = undefined;
      return;
    }
    const hasWorked = position.transport === 'pubsub' && position.start === undefined;
    if (!hasWorked && this.channel.kind === 'platformEvent' && mayNotCarry(error)) return this.tryCometd();
    if (error.code !== pubsubUnreachable) return;
    this.unreachableSince ??= performance.now();
    if (hasWorked && performance.now() - this.unreachableSince < this.org.timings.fallbackMs) return;
    return this.useCometd(error.message);
  }

  /** For when a replay is too dear: `auto` keeps to CometD if the position is CometD's, and gives the notice. */
  stayWithCometd(position: StreamPosition): Notice | undefined {
    if (this.setting !== 'auto' || this.current.name === 'cometd' || position.transport !== 'cometd') return;
    return this.useCometd('Moving to Pub/Sub takes a replay, and the org has few event deliveries left today.');
  }

  private tryCometd(): Notice | undefined {
    if (performance.now() < this.nextTrialAt) return;
    this.nextTrialAt = performance.now() + this.org.timings.definitionMs;
    this.refusedBy = this.current;
    this.current = new CometdTransport(this.org);
    const message = `Pub/Sub refused ${this.channel.name}. It does not carry every event, so CometD is tried.`;
    return { type: 'transport', message, warning: false, details: { transport: 'cometd' } };
  }

  private useCometd(cause: string): Notice {
    this.current = new CometdTransport(this.org);
    const message = `Using CometD until the next deploy or restart. ${cause}`;
    return { type: 'transport', message, warning: true, details: { transport: 'cometd' } };
  }
}
