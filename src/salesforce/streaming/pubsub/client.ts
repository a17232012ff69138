import type { Readable } from 'node:stream';
import type { MethodDefinition, StatusObject } from '@grpc/grpc-js';
import { ConnectionFault } from '../../../core/faults.js';
import { abortable } from '../../../net/abortable.js';
import type { Session } from '../../auth/session.js';
import type { Org } from '../../org.js';
import { pubsubUnreachable } from '../transport.js';
import { CallSpacing } from './call-spacing.js';
import type { Connection } from './connection.js';
import { freshTokenFault, notGrpc, notLicensed, pubsubFault, rateLimited, timedOut, tokenRefused } from './errors.js';
import { loadService, type FetchRequest, type FetchResponse, type ProducerEvent } from './proto.js';
import type { PublishResponse, Service, TopicInfo } from './proto.js';
import { Schemas, type Schema } from './schemas.js';

export interface Subscription {
  request(request: FetchRequest): void;
  /** While held the stream is not read, so HTTP/2 makes the server wait. */
  hold(held: boolean): void;
  /** Rejects once, however the stream ends: with a ConnectionFault, or the reason for cancelling or aborting. */
  readonly ended: Promise<never>;
  cancel(reason: unknown): void;
}

interface Link {
  connection: Connection;
  service: Service;
}

/** Short enough for `auto` to fall back within an output's default `retryMs`, where a firewall drops packets. */
const longestConnectMs = 10_000;

export function pubsubOf(org: Org): PubsubClient {
  return org.shared(PubsubClient);
}

/** An org's Pub/Sub API, over one connection. Methods reject with a ConnectionFault or their signal's reason. */
export class PubsubClient {
  private readonly schemas: Schemas;
  private readonly connections = new Set<Connection>();
  private readonly spacing: CallSpacing;
  private readonly streams = new Set<{ topicName: string }>();
  private service: Promise<Service> | undefined;
  private link: Link | undefined;
  private linking: Promise<Link> | undefined;
  private closed = false;
  /** Since when Pub/Sub has been out of reach: from the beginning until its first answer, and undefined while it answers. */
  private outOfReachSince: number | undefined = -Infinity;
  /** The session that replaced one which a stream refused, until a stream takes it. */
  private unproven: Session | undefined;

  constructor(private readonly org: Org) {
    this.spacing = new CallSpacing(org.timings);
    this.schemas = new Schemas(org, async (schemaId, signal) => {
      const ask = (): Promise<{ schemaJson: string }> =>
        this.call((service) => service.GetSchema, { schemaId }, `the schema ${schemaId}`, signal);
      return (await despiteThrottle(ask, () => this.streams.size > 0)).schemaJson;
    });
  }

  /** Whether Salesforce has lately limited the rate of calls. */
  get throttled(): boolean {
    return this.spacing.active;
  }

  async getTopic(topicName: string, signal: AbortSignal): Promise<TopicInfo> {
    const topic = await despiteThrottle(
      () => this.call((service) => service.GetTopic, { topicName }, topicName, signal),
      () => [...this.streams].some((stream) => stream.topicName === topicName),
    );
    if (topic.schemaId !== '') this.schemas.control = topic.schemaId;
    return topic;
  }

  /** The same object while it is cached. May also reject with UnknownSchema. */
  getSchema(id: string, signal: AbortSignal): Promise<Schema> {
    return this.schemas.get(id, signal);
  }

  publish(topicName: string, events: readonly ProducerEvent[], signal: AbortSignal): Promise<PublishResponse> {
    return this.call((service) => service.Publish, { topicName, events }, topicName, signal);
  }

  /** Opens a stream, which starts with its first `request`. A refused token is renewed before `ended` rejects. */
  async subscribe(
    topicName: string,
    onResponse: (response: FetchResponse) => void,
    signal: AbortSignal,
  ): Promise<Subscription> {
    if (this.throttled) await this.spacing.turn(signal);
    const session = await this.org.session(signal);
    const { connection, service } = await this.connect(signal);
    signal.throwIfAborted();
    const stream = connection.stream(service.Subscribe, session);
    const hold = valveOn(stream);
    const startedAt = performance.now();
    const entry = { topicName };
    this.streams.add(entry);
    const isOpen = (): boolean => this.streams.has(entry);
    let reject: (reason: unknown) => void;
    const ended = new Promise<never>((_resolve, rejectEnded) => (reject = rejectEnded));
    // The stream can end before the caller awaits this.
    ended.catch(() => undefined);

    const finish = (): boolean => {
      signal.removeEventListener('abort', onAbort);
      return this.streams.delete(entry);
    };
    const cancel = (reason: unknown): void => {
      if (!finish()) return;
      stream.cancel();
      // A stream that has already ended reports so only once it is read to its end.
      hold(false);
      reject(reason);
    };
    const onAbort = (): void => cancel(signal.reason);
    signal.addEventListener('abort', onAbort);
    stream.once('data', () => (this.unproven = undefined));
    stream.on('data', (response: FetchResponse) => {
      try {
        if (isOpen()) onResponse(response);
      } catch (error) {
        cancel(error);
      }
    });
    // The status says the same, and also comes when the stream ends without an error.
    stream.on('error', () => undefined);
    stream.once('status', (status: StatusObject) => {
      // Responses that came before the status may still be in the stream's buffer.
      setImmediate(() => {
        if (!finish()) return;
        const fault = this.faultOf(status, topicName, session, connection);
        if (fault.code !== tokenRefused) reject(fault);
        else this.renewAfterStream(session, startedAt, signal).then(() => reject(fault), reject);
      });
    });
    return { ended, cancel, hold, request: (request) => void (isOpen() && stream.write({ topicName, ...request })) };
  }

  /** For a watchdog that found a stream silent. Later calls get a new connection, unless this one is newer than that. */
  reset(): void {
    const connection = this.link?.connection;
    const suspectBefore = performance.now() - this.org.timings.pubsubSilenceMs / 2;
    if (connection && connection.openedAt < suspectBefore) connection.retire();
  }

  close(): void {
    this.closed = true;
    for (const connection of this.connections) connection.close();
  }

  private async renewAfterStream(session: Session, startedAt: number, signal: AbortSignal): Promise<void> {
    const justIssued = session === this.unproven && performance.now() - startedAt < this.org.timings.retrySlowMs;
    this.unproven = undefined;
    if (justIssued) throw freshTokenFault(session);
    this.unproven = await this.org.renew(session, signal);
  }

  /** A single call, made again once with a new token if the token is refused. */
  private async call<Request, Response>(
    method: (service: Service) => MethodDefinition<Request, Response>,
    request: Request,
    subject: string,
    signal: AbortSignal,
  ): Promise<Response> {
    if (this.throttled) await this.spacing.turn(signal);
    let session = await this.org.session(signal);
    for (let renewed = false; ; renewed = true) {
      const { connection, service } = await this.connect(signal);
      try {
        const timeoutMs = this.org.timings.requestMs;
        const response = await connection.call(method(service), request, { session, timeoutMs, signal });
        this.outOfReachSince = undefined;
        this.org.accepted(session);
        return response;
      } catch (error) {
        if (signal.aborted || !isStatus(error)) throw error;
        const fault = this.faultOf(error, subject, session, connection);
        if (fault.code !== tokenRefused) throw fault;
        if (renewed) throw freshTokenFault(session);
        session = await this.org.renew(session, signal);
      }
    }
  }

  private faultOf(status: StatusObject, subject: string, session: Session, connection: Connection): ConnectionFault {
    const fault = pubsubFault({ ...status, details: status.details.replaceAll(session.accessToken, '…') }, subject);
    if (fault.code === rateLimited) this.spacing.throttled();
    if (fault.code === timedOut || fault.code === notGrpc) connection.retire();
    return fault.code === notLicensed || fault.code === notGrpc ? this.outOfReach(fault) : fault;
  }

  /** Once Pub/Sub has worked, a short absence is an outage to wait out, and no reason to change transport. */
  private outOfReach(cause: ConnectionFault): ConnectionFault {
    this.outOfReachSince ??= performance.now();
    const lasting = performance.now() - this.outOfReachSince > this.org.timings.pubsubSilenceMs;
    const code = lasting ? pubsubUnreachable : cause.code;
    return new ConnectionFault(`Pub/Sub cannot be reached. ${cause.message}`, { code, pace: cause.pace });
  }

  private connect(signal: AbortSignal): Link | Promise<Link> {
    if (this.link?.connection.usable) return this.link;
    this.linking ??= this.open().finally(() => (this.linking = undefined));
    return abortable(this.linking, signal);
  }

  private async open(): Promise<Link> {
    this.link?.connection.retire();
    this.link = undefined;
    const { settings, network, timings } = this.org;
    const endpoint = new URL(`${settings.pubsubPlaintext ? 'http' : 'https'}://${settings.pubsubEndpoint}`);
    const route = network.route(endpoint.origin);
    const service = await (this.service ??= loadService());
    const { Connection } = await import('./connection.js');
    if (this.closed) throw new ConnectionFault('The config node was closed.', { code: 'CLOSED', pace: 'soon' });
    const connection: Connection = new Connection(endpoint, route, () => this.connections.delete(connection));
    this.connections.add(connection);
    await connection.open(Math.min(timings.requestMs, longestConnectMs)).catch((cause: ConnectionFault) => {
      throw this.outOfReach(cause);
    });
    return (this.link = { connection, service });
  }
}

/** A failed call would end the open stream that needs its answer, and subscribing again takes more calls than asking again. */
async function despiteThrottle<T>(call: () => Promise<T>, streamNeedsIt: () => boolean): Promise<T> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof ConnectionFault) || error.code !== rateLimited || !streamNeedsIt()) throw error;
    }
  }
}

/** `pause` would not do: a paused stream goes on to buffer 16 responses, each of several megabytes. */
function valveOn(stream: Readable): (held: boolean) => void {
  const read = stream._read.bind(stream);
  let closed = false;
  let due = false;
  stream._read = (size) => (closed ? void (due = true) : read(size));
  return (held) => {
    closed = held;
    if (held || !due) return;
    due = false;
    read(1);
  };
}

function isStatus(error: unknown): error is StatusObject {
  return error instanceof Error && 'details' in error && 'metadata' in error;
}
