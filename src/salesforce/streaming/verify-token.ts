import type { Channel } from '../channel.js';
import type { Receiver, ReplayFrom, Transport } from './transport.js';

/** Subscribes after a replay id just long enough to learn that Salesforce honours it. Rejects as the transport does. */
export async function verifyToken(
  transport: Transport,
  channel: Channel,
  from: ReplayFrom,
  signal: AbortSignal,
): Promise<void> {
  const accepted = new AbortController();
  const ignore = (): void => undefined;
  const receiver: Receiver = {
    subscribed: () => accepted.abort(),
    events: ignore,
    undecodable: ignore,
    keepalive: ignore,
    mostAhead: 1,
    ready: () => Promise.resolve(),
  };
  try {
    await transport.subscribe(channel, from, receiver, AbortSignal.any([signal, accepted.signal]));
  } catch (error) {
    if (!accepted.signal.aborted) throw error;
  }
}
