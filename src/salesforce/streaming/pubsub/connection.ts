/** One gRPC connection, made by the same route as the org's HTTP. Importing this file loads the gRPC library. */
import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import {
  CallCredentials,
  ChannelCredentials,
  Client,
  connectivityState,
  Metadata,
  type ClientDuplexStream,
  type experimental,
  type MethodDefinition,
} from '@grpc/grpc-js';
import type { Route, TlsSettings } from '../../../net/network.js';
import { portOf, type Proxy } from '../../../net/proxy.js';
import { transportFault } from '../../../net/transport-fault.js';
import { userAgent } from '../../../net/user-agent.js';
import type { Session } from '../../auth/session.js';

const channelOptions = {
  'grpc.primary_user_agent': userAgent,
  // The route has already decided on a proxy, and a shared pool would hand a dead connection to its replacement.
  'grpc.enable_http_proxy': 0,
  'grpc.use_local_subchannel_pool': 1,
  'grpc.enable_retries': 0,
  'grpc.enable_channelz': 0,
  'grpc.service_config_disable_resolution': 1,
  // A full response is 100 events of up to 1 MB each.
  'grpc.max_receive_message_length': 128 * 1024 * 1024,
  'grpc-node.flow_control_window': 4 * 1024 * 1024,
  // Firewalls forget idle connections without a word, and the next publish would wait out its whole deadline.
  'grpc.client_idle_timeout_ms': 120_000,
};

/** It never reconnects: once it is no longer `usable`, the client makes another. */
export class Connection {
  readonly openedAt = performance.now();
  private readonly client: Client;
  private readonly sockets = new Set<Socket>();
  private handshakeError: Error | undefined;
  private calls = 0;
  private retired = false;

  constructor(
    private readonly endpoint: URL,
    private readonly route: Route,
    private readonly onClosed: () => void,
  ) {
    const credentials = new Handshake(endpoint.protocol === 'https:', (socket) => this.handshake(socket));
    this.client = new Client(`dns:${addressOf(route.proxy?.url ?? endpoint)}`, credentials, {
      ...channelOptions,
      'grpc.default_authority': addressOf(endpoint),
    });
  }

  get usable(): boolean {
    return !this.retired && this.client.getChannel().getConnectivityState(false) === connectivityState.READY;
  }

  /** Rejects with a ConnectionFault that names the cause. */
  async open(timeoutMs: number): Promise<void> {
    const channel = this.client.getChannel();
    const deadline = Date.now() + timeoutMs;
    try {
      for (;;) {
        if (this.retired) throw new Error('the config node was closed');
        const state = channel.getConnectivityState(true);
        if (state === connectivityState.READY) return;
        if (state === connectivityState.TRANSIENT_FAILURE) throw this.handshakeError ?? (await this.lastError());
        const late = await new Promise((resolve) => channel.watchConnectivityState(state, deadline, resolve));
        if (late) throw new Error('no answer, so a firewall may be dropping it');
      }
    } catch (error) {
      this.close();
      throw transportFault(error, addressOf(this.endpoint), this.route.proxy);
    }
  }

  /** Rejects with the call's status, or the signal's reason. */
  call<Request, Response>(
    method: MethodDefinition<Request, Response>,
    message: Request,
    options: { session: Session; timeoutMs: number; signal: AbortSignal },
  ): Promise<Response> {
    const { session, timeoutMs, signal } = options;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const call = this.client.makeUnaryRequest(
        method.path,
        method.requestSerialize,
        method.responseDeserialize,
        message,
        metadataOf(session),
        { deadline: Date.now() + timeoutMs },
        (error, response) => {
          signal.removeEventListener('abort', cancel);
          this.callEnded();
          if (error) reject(signal.aborted ? (signal.reason as Error) : error);
          else resolve(response as Response);
        },
      );
      const cancel = (): void => call.cancel();
      signal.addEventListener('abort', cancel);
      this.calls++;
    });
  }

  stream<Request, Response>(
    method: Pick<MethodDefinition<Request, Response>, 'path' | 'requestSerialize' | 'responseDeserialize'>,
    session: Session,
  ): ClientDuplexStream<Request, Response> {
    const { path, requestSerialize, responseDeserialize } = method;
    const stream = this.client.makeBidiStreamRequest(path, requestSerialize, responseDeserialize, metadataOf(session));
    this.calls++;
    return stream.once('status', () => this.callEnded());
  }

  /** Takes no more calls, and closes once those under way have ended. */
  retire(): void {
    this.retired = true;
    if (this.calls === 0) this.close();
  }

  /** Destroys the sockets too, since a polite close waits for a peer that may never answer. */
  close(): void {
    this.retired = true;
    this.client.close();
    for (const socket of this.sockets) socket.destroy();
    this.onClosed();
  }

  private callEnded(): void {
    if (--this.calls === 0 && this.retired) this.close();
  }

  /** grpc-js tells why it could not connect only to a call, which then fails without leaving this machine. */
  private lastError(): Promise<Error> {
    const same = (bytes: Buffer): Buffer => bytes;
    return new Promise((resolve) => {
      this.client.makeUnaryRequest('/', same, same, Buffer.alloc(0), { deadline: Date.now() + 1000 }, (error) => {
        const details = error?.details ?? '';
        const code = details.startsWith('Name resolution') ? 'ENOTFOUND' : /\bE[A-Z]{4,}\b/.exec(details)?.[0];
        resolve(Object.assign(new Error(code ?? 'it did not answer in HTTP/2, which Pub/Sub needs'), { code }));
      });
    });
  }

  private async handshake(first: Socket): Promise<Socket> {
    const { proxy, tls } = this.route;
    this.sockets.add(first);
    // Between handshakes nobody else listens, and an unheard error would end the process.
    let socket = first.on('error', () => undefined);
    try {
      if (proxy?.url.protocol === 'https:') socket = await secure(socket, proxy.url, tls, 'http/1.1');
      if (proxy) socket = await tunnel(socket, proxy, addressOf(this.endpoint));
      return this.endpoint.protocol === 'https:' ? await secure(socket, this.endpoint, tls, 'h2') : socket;
    } catch (error) {
      this.handshakeError = error as Error;
      throw error;
    }
  }
}

/**
 * grpc-js's own handshake cannot use an https proxy, and logs a proxy's refusal instead of reporting it. These methods
 * are not part of its public interface, so package.json names one exact version.
 */
class Handshake extends ChannelCredentials {
  constructor(
    private readonly secure: boolean,
    private readonly run: (socket: Socket) => Promise<Socket>,
  ) {
    super();
  }

  _isSecure(): boolean {
    return this.secure;
  }

  _equals(other: ChannelCredentials): boolean {
    return other === this;
  }

  _createSecureConnector(): experimental.SecureConnector {
    return {
      connect: async (socket) => ({ socket: await this.run(socket), secure: this.secure }),
      waitForReady: () => Promise.resolve(),
      getCallCredentials: () => CallCredentials.createEmpty(),
      destroy: () => undefined,
    };
  }
}

async function secure(socket: Socket, url: URL, tls: TlsSettings, protocol: string): Promise<Socket> {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const secured = connectTls({ ...tls, socket, host, servername: isIP(host) ? '' : host, ALPNProtocols: [protocol] });
  await once(
    secured.on('error', () => undefined),
    'secureConnect',
  );
  return secured;
}

async function tunnel(socket: Socket, { credentials }: Proxy, target: string): Promise<Socket> {
  const authorization = credentials && {
    'proxy-authorization': `Basic ${Buffer.from(credentials).toString('base64')}`,
  };
  const headers = { host: target, 'user-agent': userAgent, ...authorization };
  const connect = request({ method: 'CONNECT', path: target, headers, createConnection: () => socket }).end();
  const [{ statusCode }, tunnelled, head] = (await once(connect, 'connect')) as [IncomingMessage, Socket, Buffer];
  // Worded as undici words it, so that a proxy's refusal reads the same for gRPC and HTTP.
  if (statusCode !== 200) throw new Error(`Proxy response (${statusCode})`);
  if (head.length > 0) tunnelled.unshift(head);
  return tunnelled;
}

function addressOf(url: URL): string {
  return `${url.hostname}:${portOf(url)}`;
}

function metadataOf({ accessToken, instanceUrl, orgId }: Session): Metadata {
  const metadata = new Metadata();
  metadata.set('accesstoken', accessToken);
  metadata.set('instanceurl', instanceUrl);
  metadata.set('tenantid', orgId);
  return metadata;
}
