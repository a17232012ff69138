/** What an output does about the HTTP In request that a message came with. */
import { ContentFault } from '../core/faults.js';
import type { Message } from '../core/message.js';
import { responseOf, waitingResponse } from './compat.js';

/** A caller whom no Catch node's branch has answered by then is answered here. */
const flowAnswersWithinMs = 5000;
/** In a flood, further callers are answered at once, since each takes memory. */
const mostLeftToFlow = 200;
let leftToFlow = 0;

export interface Telling {
  /** A Catch node has the error, so its branch gets the first chance to answer. */
  byFlow: boolean;
  /** The flow has answered with success all the same, or the caller has hung up. */
  onUntold: (() => void) | undefined;
}

/** A request and its response keep much memory alive, so they go as soon as nobody waits for them. */
export function hasCaller(msg: Message): boolean {
  if (!responseOf(msg)) return false;
  if (waitingResponse(msg)) return true;
  Reflect.deleteProperty(msg, 'req');
  Reflect.deleteProperty(msg, 'res');
  return false;
}

/** Tells a caller that its message is not published. False if none is waiting. */
export function tellCaller(msg: Message, error: Error, { byFlow, onUntold }: Telling): boolean {
  const response = waitingResponse(msg);
  if (!response) return false;
  const refuse = (): void =>
    void waitingResponse(msg)
      ?.writeHead(error instanceof ContentFault ? 422 : 503)
      .end('Not published.');
  if (!byFlow || leftToFlow >= mostLeftToFlow) return (refuse(), true);
  const timer = setTimeout(refuse, flowAnswersWithinMs).unref();
  leftToFlow++;
  response.once('close', () => {
    leftToFlow--;
    clearTimeout(timer);
    if (response.statusCode < 400) onUntold?.();
  });
  return true;
}
