import type { Message } from '../../core/message.js';
import type { BatchLimits, Item, Outcome, Publisher } from '../../core/output/publisher.js';
import type { Org } from '../org.js';
import { GenericChannel, genericEvent, type GenericEvent } from './generic.js';
import { largestRequestBytes } from './over-pubsub.js';
import { GivenEvent, listIn } from './payload.js';
import { PlatformEvent } from './platform-event.js';
import { publishableChannel } from './publishable.js';
import { remembered } from './remembered.js';
import { TransportChoice, type Transport } from './transport-choice.js';

const eventPrefix = '/event/';
const batchLimits: BatchLimits = { count: 200, bytes: largestRequestBytes };

/** Platform Events and generic events, for the output core. */
export class SalesforcePublisher implements Publisher {
  readonly listProperty = 'payload';
  private readonly choice: TransportChoice;
  /** By the name as typed, and by the full name in lower case. */
  private readonly spellings = new Map<string, string>();
  private readonly channels = new Map<string, PlatformEvent | GenericChannel>();
  private warnedOfCreator = false;

  constructor(
    private readonly org: Org,
    transport: Transport,
    private readonly warn: (message: string) => void,
  ) {
    this.choice = new TransportChoice(transport, org.timings.definitionMs, warn);
  }

  get detail(): string | undefined {
    return this.choice.fallenBack ? 'over REST, as Pub/Sub cannot be reached' : undefined;
  }

  /** Salesforce ignores letter case here, so the first spelling stands for all, and they share one order. */
  destination(typed: string): string {
    return remembered(this.spellings, typed, () => {
      const name = publishableChannel(typed, this.choice.setting);
      return remembered(this.spellings, name.toLowerCase(), () => name);
    });
  }

  list({ payload }: Message, destination: string): readonly unknown[] | undefined {
    if (destination.startsWith(eventPrefix)) return listIn(payload);
    return Array.isArray(payload) ? payload : undefined;
  }

  item(msg: Message, destination: string): Item {
    return this.listedItem(msg.payload, destination, msg);
  }

  listedItem(payload: unknown, destination: string, msg: Message): Item {
    if (!destination.startsWith(eventPrefix)) return genericEvent(payload, msg.userIds);
    const event = new GivenEvent(payload);
    // A received event names its first publisher, which is no attempt to publish as someone else.
    if (!this.warnedOfCreator && !msg.salesforce && event.names.includes('CreatedById')) {
      this.warnedOfCreator = true;
      this.warn('CreatedById in the payload is ignored: events are published as the logged-in Salesforce user.');
    }
    return event;
  }

  limits(): BatchLimits {
    return batchLimits;
  }

  publish(destination: string, items: readonly Item[], signal: AbortSignal): Promise<readonly Outcome[]> {
    const channel = remembered(this.channels, destination, () =>
      destination.startsWith(eventPrefix)
        ? new PlatformEvent(this.org, destination.slice(eventPrefix.length), this.choice)
        : new GenericChannel(this.org, destination),
    );
    return channel.publish(items as readonly (GivenEvent & GenericEvent)[], signal);
  }
}
