import * as http from 'node:http';
import * as https from 'node:https';
import { waitOut, type Call, type Fault } from '../fault-script.js';
import type { World } from '../world.js';
import { htmlReply, jsonReply, type Reply, type Request, type Route, type Service } from './exchange.js';
import { Listener, type Tls } from './listener.js';

// Both are above every service's own limit, so that each service can refuse in its own way.
const mostHeaderBytes = 1 << 20;
const mostBodyBytes = 64 << 20;

const notFound: Route = { kind: 'unknown', answer: () => htmlReply(404, 'Not Found') };

export function createHttpServer(world: World, services: Service[], tls: Tls | undefined): Listener {
  const options = { maxHeaderSize: mostHeaderBytes, keepAliveTimeout: 120_000 };
  const server = tls ? https.createServer({ ...options, ...tls }) : http.createServer(options);
  const listener = new Listener(server, 'http', world);

  server.on('request', (incoming: http.IncomingMessage, response: http.ServerResponse) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    incoming.on('data', (chunk: Buffer) => (bytes += chunk.length) <= mostBodyBytes && chunks.push(chunk));
    incoming.on('end', () => {
      if (bytes > mostBodyBytes) return void response.writeHead(413).end();
      const request = requestOf(incoming, Buffer.concat(chunks));
      const remotePort = incoming.socket.remotePort ?? 0;
      const exchange = new Exchange(world, response, () => listener.reset(remotePort));
      exchange.guarded(() => {
        const route = services.reduce<Route | undefined>((found, each) => found ?? each.route(request), undefined);
        const { method, target: url, headers, body } = request;
        const { kind, message } = route ?? notFound;
        const time = world.clock.now();
        exchange.begin(route ?? notFound, { kind, method, url, headers, body, message, remotePort, time });
      });
    });
  });
  return listener;
}

function requestOf({ method = '', url = '', headers, rawHeaders }: http.IncomingMessage, body: Buffer): Request {
  const [path = '', ...search] = url.split('?');
  const query = new URLSearchParams(search.join('?'));
  return { method, target: url, path, query, headers, rawHeaders, body: body.toString(), bodyBytes: body.length };
}

function scriptedReply({ status, body, headers }: Fault): Reply | undefined {
  if (status === undefined && body === undefined) return undefined;
  if (body !== undefined && typeof body !== 'string') return jsonReply(status ?? 200, body, headers);
  return { status: status ?? 200, body, headers };
}

/** One request's way to its reply, through any scripted fault. */
class Exchange {
  /** As in Salesforce, a held reply has the date on which its request came. */
  private readonly date: string;
  private fault: Fault | undefined;
  /** Set while the service holds the request. */
  private abandon: (() => void) | undefined;

  constructor(
    private readonly world: World,
    private readonly response: http.ServerResponse,
    private readonly reset: () => void,
  ) {
    this.date = new Date(world.clock.now()).toUTCString();
  }

  begin(route: Route, call: Call): void {
    this.world.record(call);
    const fault = this.world.faults.take(call);
    if (fault) this.suffer(fault, route, call);
    else this.answer(route, call);
  }

  /** The simulator runs inside Node-RED, which one uncaught error would end. */
  guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.fail(error);
    }
  }

  private fail(error: unknown): void {
    if (this.response.headersSent) this.response.destroy();
    else this.response.writeHead(500, { 'Content-Type': 'text/plain' }).end(`Simulator error: ${String(error)}`);
  }

  private suffer(fault: Fault, route: Route, call: Call): void {
    this.fault = fault;
    const callerLeft = new AbortController();
    this.response.once('close', () => callerLeft.abort());
    const strike = (): void => {
      if (callerLeft.signal.aborted || fault.silence) return;
      if (fault.reset) return this.reset();
      const reply = route.refuse?.(fault) ?? scriptedReply(fault);
      if (reply) this.send(reply);
      else this.answer(route, call);
    };
    waitOut(fault, call, callerLeft.signal)
      .then(strike)
      .catch((error: unknown) => this.fail(error));
  }

  private answer(route: Route, call: Call): void {
    const reply = route.answer(this.fault);
    if (typeof reply !== 'function') return this.send(reply);
    const unexpose = this.world.faults.expose(call, (fault) => {
      this.abandon?.();
      this.suffer(fault, route, call);
    });
    const leave = reply((later) => {
      unexpose();
      this.abandon = undefined;
      this.guarded(() => this.send(later));
    });
    this.abandon = () => {
      unexpose();
      this.abandon = undefined;
      leave();
    };
    this.response.once('close', () => this.abandon?.());
  }

  private send({ status, headers, body = '' }: Reply): void {
    const { response, fault, date } = this;
    if (fault?.dropReply) return this.reset();
    const bytes = Buffer.from(body);
    response.writeHead(status, { Date: date, ...(status !== 204 && { 'Content-Length': bytes.length }), ...headers });
    if (fault?.cut) response.write(bytes.subarray(0, bytes.length >> 1), () => response.destroy());
    else if (fault?.chunkBytes) this.trickle(bytes, fault.chunkBytes);
    else response.end(bytes);
  }

  private trickle(rest: Buffer, size: number): void {
    if (rest.length <= size) return void this.response.end(rest);
    this.response.write(rest.subarray(0, size), (error) => {
      if (!error) setImmediate(() => this.trickle(rest.subarray(size), size));
    });
  }
}
