/** Retries, skips and sends again what a search finds. */
import { SettingError } from '../faults.js';
import type { Change, ChangeAnswer } from './api.js';
import { detail } from './content.js';
import { isUnfinished, type Live, type Target } from './live.js';
import type { Query } from './query.js';
import { mayChange } from './rows.js';
import type { Search } from './search.js';
import type { Found, Trace } from './trace.js';

/** Each gets a row, and a search of the journal for the later events of its record. A rewind needs neither. */
const mostSentAgain = 10_000;
/** One write of this many is well within a lease. */
const skipsPerWrite = 10_000;

/** An event that a source never wanted is sent to it only when that is asked for in so many words. */
export function isChosen(change: Change, query: Query, trace: Trace): boolean {
  const isAskedFor =
    change !== 'sendAgain' || trace.outcome !== 'passed' || query.namesOutcomes || query.addresses !== undefined;
  return isAskedFor && mayChange(change, trace);
}

export function requireFewEnough(change: Change, count: number): void {
  if (change !== 'sendAgain' || count <= mostSentAgain) return;
  throw new SettingError(
    `More than ${mostSentAgain.toLocaleString('en')} events match, which is too many to send again. Narrow the search, or rewind the source.`,
  );
}

export async function applyChange(
  change: Exclude<Change, 'erase'>,
  query: Query,
  search: Search,
): Promise<ChangeAnswer> {
  const chosen = new Map<Live, Target[]>();
  let [total, elsewhere, count] = [0, 0, 0];
  for await (const found of search) {
    for (const trace of found.traces) {
      if (!isChosen(change, query, trace)) continue;
      requireFewEnough(change, ++total);
      const { live } = trace.consumer!;
      if (!live) elsewhere++;
      else (chosen.get(live) ?? chosen.set(live, []).get(live)!).push(targetOf(change, found, trace));
    }
  }
  for (const [live, newestFirst] of chosen) {
    if (change === 'sendAgain') count += await live.sendAgain(newestFirst.reverse());
    if (change === 'retry') live.retry(newestFirst.reverse());
    if (change === 'retry') count += newestFirst.length;
    for (let at = 0; change === 'skip' && at < newestFirst.length; at += skipsPerWrite) {
      count += await live.skip(newestFirst.slice(at, at + skipsPerWrite));
    }
  }
  return { count, elsewhere, ...(change === 'sendAgain' && { leftOut: total - elsewhere - count }) };
}

function targetOf(change: Change, { stream, number, time, message, isJournalled }: Found, { attempts }: Trace): Target {
  return {
    stream,
    seq: number,
    time,
    key: detail(message, 'recordId'),
    attemptIds: attempts.filter(({ outcome }) => isUnfinished(outcome)).map(({ id }) => id),
    message: change === 'sendAgain' && !isJournalled ? message : undefined,
  };
}
