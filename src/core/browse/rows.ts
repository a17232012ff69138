/** Turns what a search has found into answers, without secrets. */
import { changes, unfinished, type Change, type Delivery, type EventRow, type Standing } from './api.js';
import { detail, fieldsOf, serviceIdOf, withoutSecrets } from './content.js';
import { isUnfinished } from './live.js';
import { idOf, type Query } from './query.js';
import { loadContents, trailsOf, type Found, type Trace } from './trace.js';

const longestError = 2000;
const mostFields = { list: 12, timeline: 200 };
const mostCopies = 20;

/** Where a change applies to few outcomes, a search for it need not read the rest of the journal. */
export const outcomesFor: Partial<Record<Change, readonly Standing[]>> = {
  retry: ['retrying', 'parked'],
  skip: unfinished,
};

export function mayChange(change: Change, { consumer, outcome }: Trace): boolean {
  if (change === 'erase') return true;
  if (!consumer) return false;
  if (change !== 'sendAgain') return outcomesFor[change]!.includes(outcome);
  // An outbox has no source to start from, and the sender of a refused message sends it again itself.
  return consumer.isOutbox ? !isUnfinished(outcome) : !['waiting', 'working', 'refused'].includes(outcome);
}

export function rowOf(found: Found, trace: Trace, query?: Query): EventRow {
  const { view, stream, number, time, message } = found;
  const { consumer, outcome, current, finishes } = trace;
  const address = { store: view.id, consumer: consumer?.id ?? '', stream, number, time };
  const finish = outcome === 'done' ? finishes.at(-1) : undefined;
  return {
    id: idOf(address),
    event: idOf(stream ? { ...address, consumer: '' } : address),
    time,
    nodeId: consumer?.nodeId || undefined,
    channel: found.channel,
    outcome,
    tries: current?.tries ?? (finish ? Math.max(finishes.length, finish.trail?.tries ?? 1) : 0),
    error: withoutSecrets(current?.error?.slice(0, longestError)),
    holderId: current?.nodeId ?? undefined,
    due: (outcome === 'parked' && current?.due) || undefined,
    changed: current?.changed ?? finish?.time,
    recordId: detail(message, 'recordId'),
    serviceId: serviceIdOf(message),
    entity: detail(message, 'entity'),
    changeType: detail(message, 'changeType'),
    fields: fieldsOf(message, query?.pattern, query?.recordId ? mostFields.timeline : mostFields.list),
    changes: changes.filter((change) => mayChange(change, trace)),
  };
}

export async function deliveryOf(found: Found, trace: Trace): Promise<Delivery> {
  const contents = await loadContents(found.view, trace);
  const row = rowOf(found, trace);
  const trails = trailsOf(trace);
  const errors = trails.flatMap((trail) => trail.errors ?? []).sort((one, other) => one.time - other.time);
  const receipts = trails.flatMap((trail) => trail.receipts ?? []).map(([nodeId, receipt]) => ({ nodeId, receipt }));
  const copies = isUnfinished(row.outcome) ? contents.flatMap(({ flow }) => found.view.copiesIn(flow)) : [];
  return { ...row, ...withoutSecrets({ errors, receipts, copies: copies.slice(0, mostCopies) }) };
}

/** The message, with a note on what became of it that playing leaves out. */
export function lineOf({ message, time, traces }: Found): string {
  const outcomes = traces.map(({ consumer, outcome, current }) => {
    return { nodeId: consumer?.nodeId, outcome, error: current?.error ?? undefined };
  });
  return `${JSON.stringify(withoutSecrets({ ...message, _journal: { time: new Date(time).toISOString(), outcomes } }))}\n`;
}
