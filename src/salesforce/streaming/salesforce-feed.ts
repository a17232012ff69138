import { ConnectionFault } from '../../core/faults.js';
import type { Feed, Notice, Sink } from '../../core/source/feed.js';
import { spellChannel } from '../channel-spelling.js';
import { retentionMsOf, withLeaf, type Channel } from '../channel.js';
import type { Org } from '../org.js';
import type { PushTopicDefinition } from '../push-topic-rules.js';
import { deployPushTopic } from '../push-topic.js';
import { AllocationWatch } from './allocation-watch.js';
import { lostPlace } from './cursor.js';
import { datedBySalesforce } from './dates.js';
import type { Entry, Marker } from './entries.js';
import { belowEveryId, type StreamPosition } from './position.js';
import { JournalReceiver } from './receiver.js';
import { routeFrom, withoutRefusedToken, type Route } from './route.js';
import { TransportChoice, transportLabels, type TransportSetting } from './transport-choice.js';
import { replayIdRefused } from './transport.js';
import { verifyToken } from './verify-token.js';

export interface FeedSettings {
  channel: Channel;
  transport: TransportSetting;
  pushTopic: PushTopicDefinition | undefined;
}

/** One call of `run`. */
interface Connection {
  sink: Sink<StreamPosition, Entry>;
  notify: (notice: Notice) => void;
  signal: AbortSignal;
  /** Where the sink stands. */
  position: StreamPosition;
  /** A second expiry goes to the supervisor, so that a server which refuses every id is not asked without a pause. */
  expired?: boolean;
}

/** One Salesforce channel, over either transport. */
export class SalesforceFeed implements Feed<StreamPosition, Entry> {
  channel: Channel;
  readonly transports: TransportChoice;
  private readonly allocations: AllocationWatch;
  private topicDeployed = false;
  private nextSpelling = 0;
  private letGoAt = -Infinity;

  constructor(
    private readonly org: Org,
    private readonly settings: FeedSettings,
  ) {
    this.channel = settings.channel;
    this.transports = new TransportChoice(org, settings.transport, this.channel);
    this.allocations = new AllocationWatch(org, this.channel.kind);
  }

  async run(from: StreamPosition, sink: Sink<StreamPosition, Entry>, signal: AbortSignal): Promise<void> {
    const notify = (notice: Notice): void => sink.notice(notice);
    const connection = { sink, notify, signal, position: from };
    const ended = new AbortController();
    const watching = this.allocations.watch(notify, ended.signal);
    try {
      await this.prepare(signal);
      for (;;) {
        try {
          return await this.subscribe(connection);
        } catch (error) {
          if (signal.aborted || !(await this.mend(error, connection))) throw error;
        }
      }
    } finally {
      ended.abort();
      await watching;
    }
  }

  /** Makes the node's PushTopic what its definition says. */
  async prepare(signal: AbortSignal): Promise<void> {
    const { pushTopic } = this.settings;
    if (pushTopic && !this.topicDeployed) {
      this.channel = withLeaf(this.channel, await deployPushTopic(this.org, pushTopic, signal));
      this.topicDeployed = true;
    }
  }

  private async subscribe(connection: Connection): Promise<void> {
    const { org, channel } = this;
    const { sink, signal } = connection;
    const route = await this.route(connection);
    const transport = this.transports.current;
    if (route.verify !== undefined) await verifyToken(transport, channel, { after: route.verify }, signal);

    const previous = connection.position;
    const onAccepted = (): void => {
      this.transports.worked();
      this.nextSpelling = Infinity;
      connection.position = route.position;
      if (route.searches && previous.transport !== transport.name) {
        connection.notify(transportChanged(previous, route.position));
      }
    };
    const receiver = new JournalReceiver(
      { org, channel, transport, sink, onAccepted },
      route.replayFrom,
      route.position,
    );
    try {
      await receiver.run(signal);
      this.letGoAt = performance.now();
    } finally {
      // A search or a start that was never accepted leaves the position as it was.
      if (connection.position === route.position || route.position.after !== undefined) {
        connection.position = receiver.position();
      }
    }
  }

  private async route(connection: Connection): Promise<Route> {
    const { position, notify, signal } = connection;
    const { channel, org } = this;
    const now = org.now();
    const route = routeFrom(position, {
      channel,
      transport: this.transports.current.name,
      now,
      marginMs: org.timings.timeMarginMs,
      continuing: performance.now() - this.letGoAt < org.timings.holdMs,
    });
    this.letGoAt = -Infinity;
    if (route.replayFrom !== 'earliest') return route;
    const age = now - position.time;
    if (age > retentionMsOf(channel) && route.verify === undefined && !(await this.isRetained(route, signal))) {
      this.expire(connection, 'The saved place is older than Salesforce keeps events.');
      return this.route(connection);
    }
    // Past half the retention, waiting any longer would risk the events themselves.
    if (!route.searches || age > retentionMsOf(channel) / 2) return route;
    const shortage = await this.allocations.shortage(signal);
    if (!shortage) return route;
    const staying = this.transports.stayWithCometd(position);
    if (!staying) throw this.allocations.deferReplay(shortage, notify);
    notify(staying);
    return this.route(connection);
  }

  /** False dates hold a position's time back, so where they can occur, only its replay id shows that it has expired. */
  private async isRetained({ position }: Route, signal: AbortSignal): Promise<boolean> {
    const { passUpTo = belowEveryId } = position;
    if (datedBySalesforce(this.channel) || passUpTo === belowEveryId) return false;
    try {
      await verifyToken(this.transports.current, this.channel, { afterShown: passUpTo }, signal);
      return true;
    } catch (error) {
      if (lostPlace(error)) return false;
      throw error;
    }
  }

  /** Whether something has changed that makes another subscription worth trying at once. */
  private async mend(error: unknown, connection: Connection): Promise<boolean> {
    if (lostPlace(error)) return this.findPlace(error, connection);
    const fallback = this.transports.fallBack(error, connection.position);
    if (fallback) {
      connection.notify(fallback);
      return true;
    }
    if (!(error instanceof ConnectionFault) || error.pace !== 'slow') return false;
    // The topic may have been deleted, or the name typed in another letter case.
    this.topicDeployed = false;
    return this.respell(connection.signal);
  }

  private findPlace(fault: ConnectionFault, connection: Connection): boolean {
    const { position, sink } = connection;
    const { start, after, last } = position;
    if (connection.expired || (typeof start !== 'object' && after === undefined && !last)) return false;
    if (position.typed) {
      const message = `Salesforce does not know replay id ${position.replayId}: it is mistyped or has expired. Correct the node's start, or rewind it.`;
      throw new ConnectionFault(message, { code: 'REPLAY_ID_UNKNOWN', pace: 'never' });
    }
    if (fault.code !== replayIdRefused) {
      this.expire(connection, `${fault.message} A migration or refresh of the org resets replay ids.`);
      return true;
    }
    const remainder = withoutRefusedToken(position);
    if (remainder) sink.append([], 0, (connection.position = remainder));
    else this.expire(connection, `Salesforce refused replay id ${position.replayId}: it has expired or is not valid.`);
    return true;
  }

  /** Takes all that is retained. Each source applies its own `onExpired` at the marker. */
  private expire(connection: Connection, cause: string): void {
    const { transport, time: since, replayId } = connection.position;
    const time = this.org.now();
    connection.position = { transport, time, start: 'earliest' };
    connection.expired = true;
    const retainedFrom = time - retentionMsOf(this.channel);
    const wholeAfter = since < retainedFrom ? retainedFrom + 2 * this.org.timings.timeMarginMs : undefined;
    const marker: Marker = { marker: 'gap', time, since, replayId, cause, wholeAfter };
    connection.sink.append([marker], cause.length, connection.position);
  }

  private async respell(signal: AbortSignal): Promise<boolean> {
    if (performance.now() < this.nextSpelling) return false;
    const typed = this.channel;
    this.channel = await spellChannel(this.org, typed, signal);
    this.nextSpelling = performance.now() + this.org.timings.limitsMs;
    return this.channel.name !== typed.name;
  }
}

function transportChanged(from: StreamPosition, to: StreamPosition): Notice {
  const message =
    `The position was saved over ${transportLabels[from.transport]}, so ${transportLabels[to.transport]} goes on ` +
    `from its time, ${new Date(from.time).toISOString()}. Events from just before then may come again.`;
  return { type: 'transport', message, warning: false, details: { transport: to.transport } };
}
