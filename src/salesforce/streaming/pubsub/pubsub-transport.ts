import { Inbox } from '../inbox.js';
import type { Channel } from '../../channel.js';
import type { Org } from '../../org.js';
import type { Receiver, ReplayFrom, Transport } from '../transport.js';
import { pubsubOf } from './client.js';
import { CreditEstimate } from './credit.js';
import type { Decoders } from './decoders.js';
import { Subscriber } from './subscriber.js';

/** Salesforce's Pub/Sub API: one gRPC stream per subscription, on the org's shared connection. */
export class PubsubTransport implements Transport {
  readonly name = 'pubsub';
  private decoders: Decoders | undefined;
  private readonly estimate = new CreditEstimate();

  constructor(private readonly org: Org) {}

  async subscribe(channel: Channel, from: ReplayFrom, receiver: Receiver, signal: AbortSignal): Promise<void> {
    const { org, estimate } = this;
    // Loaded ahead of the first event, which would otherwise wait for avsc.
    const { Decoders } = await import('./decoders.js');
    const decoders = (this.decoders ??= new Decoders(pubsubOf(org)));
    await decoders.catchUp(signal);
    const inbox = new Inbox(receiver, signal);
    const subscriber = new Subscriber(org, { channel, receiver, decoders, signal }, inbox, estimate);
    await inbox.run(() => subscriber.receive(from));
  }
}
