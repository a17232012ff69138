/** One Bayeux session with one subscription. Importing this file loads the cometd library. */
import { abortable } from '../../../net/abortable.js';
import type { Channel } from '../../channel.js';
import { isObject } from '../../decode/from-json.js';
import type { Fields } from '../../decode/wire-events.js';
import type { Session } from '../../auth/session.js';
import type { Org } from '../../org.js';
import { malformedReply } from '../../rest/rest-fault.js';
import type { ReplayFrom } from '../transport.js';
import { bayeuxFault, endedByServer } from './errors.js';
import { CometD } from './library.js';
import { isRefusal, LongPolling } from './long-polling.js';
import type { MessageList } from './message-list.js';

/** What the library gives a transport to send. It holds one message, since nothing here is batched. */
interface Outgoing {
  readonly messages: readonly [Fields];
  onSuccess(replies: Fields[]): void;
}

export interface Response {
  readonly messages: MessageList;
  readonly successful: boolean;
  /** Why the session is over. Events that came beside it still count. */
  readonly ending: Error | undefined;
}

const connectionType = 'long-polling';
const heldPollMs = 110_000;
/** How long closing waits for a server. A session that gets no goodbye counts against the org's limit for 40 s. */
const goodbyeMs = 2000;

/**
 * The library writes the messages and times the polls. It is shown successful replies only, because it would retry a
 * failure by itself, and no events, because it is slow with them. Requests go one at a time, which keeps events in order.
 */
export class BayeuxSession {
  private readonly client = new CometD();
  private readonly http: LongPolling;
  private readonly outbox: Outgoing[] = [];
  private onOutgoing: (() => void) | undefined;
  private readonly outOfPatience = new AbortController();
  private handshaking: Promise<unknown> | undefined;

  constructor(
    private readonly org: Org,
    private readonly session: Session,
    private readonly channel: Channel,
  ) {
    this.http = new LongPolling(org, session, channel.name);
    const url = session.instanceUrl + this.http.path;
    const send = (outgoing: Outgoing): void => {
      this.outbox.push(outgoing);
      this.onOutgoing?.();
    };
    const transport = { type: connectionType, url, send, accept: () => true, reset() {}, abort() {} };
    this.client.unregisterTransports();
    this.client.registerTransport(connectionType, transport);
    this.client.configure({ url, appendMessageTypeToURL: false, advice: { timeout: heldPollMs, interval: 0 } });
  }

  async handshake(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    this.client.handshake({ ext: { replay: true } });
    // It outlives an abort, since only its reply names the session that must then be ended.
    const handshaking = this.exchange(this.outbox.pop()!, this.outOfPatience.signal);
    this.handshaking = handshaking;
    const { ending } = await abortable(handshaking, signal);
    if (ending) throw ending;
  }

  subscribe(from: ReplayFrom, signal: AbortSignal): Promise<Response> {
    // The library's own `subscribe` refuses the characters of a filter.
    const { name, subscription } = this.channel;
    const message = { id: 'subscribe', channel: '/meta/subscribe', subscription };
    (this.client as CometD & { send(message: Fields): void }).send(message);
    // Spliced in as text, since a number would round a large id.
    const ext = `,"ext":{"replay":{${JSON.stringify(name)}:${replayJson(from)}}}}`;
    return this.exchange(this.outbox.pop()!, signal, JSON.stringify(message).slice(0, -1) + ext);
  }

  async poll(signal: AbortSignal): Promise<Response> {
    if (this.outbox.length === 0) await abortable(new Promise<void>((resolve) => (this.onOutgoing = resolve)), signal);
    return this.exchange(this.outbox.pop()!, signal);
  }

  /** Never rejects. Gives the server's last response, if there was one: it can hold events too. */
  async close(): Promise<MessageList | undefined> {
    const patience = setTimeout(() => this.outOfPatience.abort(), goodbyeMs);
    try {
      await this.handshaking;
      if (!this.client.getClientId()) return undefined;
      this.client.disconnect();
      const [goodbye] = this.outbox.pop()!.messages;
      const messages = await this.http.post(JSON.stringify(goodbye), this.outOfPatience.signal);
      return messages.mayHoldEvents ? messages : undefined;
    } catch {
      // Salesforce forgets a silent client by itself.
      return undefined;
    } finally {
      clearTimeout(patience);
      this.stopLibrary();
    }
  }

  private async exchange(outgoing: Outgoing, signal: AbortSignal, json?: string): Promise<Response> {
    const [request] = outgoing.messages;
    const silenceMs = request.channel === '/meta/connect' ? this.org.timings.cometdSilenceMs : undefined;
    const messages = await this.http.post(json ?? JSON.stringify(request), signal, silenceMs);
    const replies = messages.replies((reply) => reply.channel === request.channel || isRefusal(reply));
    const reply = replies.find(({ channel, successful }) => channel === request.channel && successful === true);
    const ending = this.endingIn(replies, reply);
    if (reply && !ending) outgoing.onSuccess([this.tidied(reply, request)]);
    return { messages, successful: reply !== undefined, ending };
  }

  private endingIn(replies: readonly Fields[], reply: Fields | undefined): Error | undefined {
    const refusal = replies.find((each) => isRefusal(each) && each.channel !== '/meta/disconnect');
    if (refusal) return bayeuxFault(refusal, this.channel.name, this.session.accessToken);
    if (replies.some(({ channel }) => channel === '/meta/disconnect')) {
      this.stopLibrary();
      return endedByServer();
    }
    if (!reply || (reply.channel === '/meta/handshake' && !(typeof reply.clientId === 'string' && reply.clientId))) {
      return malformedReply('a CometD request');
    }
    const { reconnect = 'retry' } = isObject(reply.advice) ? reply.advice : {};
    return reconnect === 'retry' ? undefined : endedByServer();
  }

  /** Only what the library needs, in the form that it expects: it would stop without a word on anything else. */
  private tidied({ channel, clientId, advice }: Fields, { id }: Fields): Fields {
    const tidy = { id, channel, clientId, successful: true, supportedConnectionTypes: [connectionType] };
    if (!isObject(advice) || typeof advice.interval !== 'number') return tidy;
    return { ...tidy, advice: { interval: Math.min(advice.interval, this.org.timings.cometdLingerMs) } };
  }

  /** Cancels its timer, and makes it forget the client id. */
  private stopLibrary(): void {
    (this.client as CometD & { receive(message: Fields): void }).receive({
      channel: '/meta/disconnect',
      successful: true,
    });
  }
}

function replayJson(from: ReplayFrom): string {
  if (from === 'latest') return '-1';
  if (from === 'earliest') return '-2';
  const id = 'after' in from ? from.after : from.afterShown;
  return /^-?\d+$/.test(id) ? BigInt(id).toString() : JSON.stringify(id);
}
