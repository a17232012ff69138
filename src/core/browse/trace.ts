/** Works out what has become of one event in one source or outbox. */
import type { Message } from '../message.js';
import type { Trail } from '../trail.js';
import type { Standing } from './api.js';
import { isUnfinished, type Content, type SeenAttempt } from './live.js';
import type { Besides } from './query.js';
import { withContent, type ConsumerView, type View } from './view.js';

/** One time that a source has finished an event. */
export interface Finish {
  time: number;
  trail?: Trail | undefined;
}

export interface Trace {
  /** Absent if no source has a place in the event's stream. */
  consumer: ConsumerView | undefined;
  outcome: Standing;
  /** The attempt that the outcome comes from, if any. */
  current?: SeenAttempt | undefined;
  /** Oldest first. An event that was sent again can have several of each. */
  attempts: readonly SeenAttempt[];
  finishes: readonly Finish[];
  /** That of its attempts, once it is loaded. */
  contents?: Content[];
}

/** One event, with the traces that match. */
export interface Found {
  view: View;
  /** Empty if it has no entry in the journal. `number` is then the id of its attempt. */
  stream: string;
  number: number;
  time: number;
  channel: string;
  message: Message;
  /** False once its entry has been pruned, too. */
  isJournalled: boolean;
  traces: Trace[];
}

/** Undefined if the source has nothing to do with the entry. */
export function traceOf(
  consumer: ConsumerView,
  { stream, seq }: { stream: string; seq: number },
  attempts: readonly SeenAttempt[],
  finishes: readonly Finish[],
): Trace | undefined {
  const trace = (outcome: Standing, current?: SeenAttempt): Trace => ({
    consumer,
    outcome,
    current,
    attempts,
    finishes,
  });
  // Another node has taken over copies of an adopted one's attempts.
  const unfinished = consumer.adopted ? undefined : attempts.find(({ outcome }) => isUnfinished(outcome));
  if (unfinished) return trace(unfinished.outcome, unfinished);
  const place = consumer.place?.stream === stream ? consumer.place : undefined;
  if (place && seq >= place.seq) {
    const skip = attempts.find(({ unread }) => unread);
    return skip ? trace('skipped', skip) : trace('waiting');
  }
  const ended = attempts.findLast(({ outcome }) => !isUnfinished(outcome));
  const finish = finishes.at(-1);
  if (ended && ended.changed! >= (finish?.time ?? 0)) return trace(ended.outcome, ended);
  return finish ? trace('done') : place && trace('passed');
}

export async function loadContents(view: View, trace: Trace): Promise<Content[]> {
  if (trace.contents) return trace.contents;
  const contents: Content[] = [];
  for await (const [, content] of withContent(view, trace.consumer!, trace.attempts)) contents.push(content);
  return (trace.contents = contents);
}

export function trailsOf({ finishes, contents = [] }: Trace): Trail[] {
  return [...finishes, ...contents].flatMap(({ trail }) => trail ?? []);
}

export function besidesOf(view: View, trace: Trace): Besides {
  const trails = trailsOf(trace);
  const errors = trails.flatMap((trail) => trail.errors ?? []).map(({ message }) => message);
  return {
    errors: errors.concat(trace.attempts.flatMap(({ error }) => error ?? [])),
    receipts: trails.flatMap((trail) => trail.receipts ?? []).map(([, receipt]) => receipt),
    copies: (trace.contents ?? []).flatMap(({ flow }) => view.copiesIn(flow)).map(({ message }) => message),
  };
}

/** A message that a Function has built anew can be parked without an event. Its copy then stands for one. */
export function messageIn(view: View, contents: readonly Content[]): Message | undefined {
  return (
    contents.find(({ message }) => message)?.message ?? contents.flatMap(({ flow }) => view.copiesIn(flow))[0]?.message
  );
}

/** Whether a node holds the event, has failed it or has published it. */
export function isAtNode(trace: Trace, nodeId: string): boolean {
  if (trace.consumer?.nodeId === nodeId || trace.current?.nodeId === nodeId) return true;
  return trace.finishes.some(({ trail }) => trail?.receipts?.some(([id]) => id === nodeId));
}
