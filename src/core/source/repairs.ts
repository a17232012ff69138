/** Finds, in the journal, the events that must be sent again so that the newest state of a record is written last. */
import type { AttemptSummary } from '../../store/consumer.js';
import type { Checkpoint } from '../position.js';
import type { Rereading, SourceEvent } from './reader.js';
import type { Repair } from './record-order.js';

export interface RepairSources {
  /** The source has taken the events before this. */
  received: Checkpoint | undefined;
  reread(request: Rereading): Promise<SourceEvent[]>;
  /** The attempts of these records that have yet to be sent. */
  unsent(keys: string[]): Promise<Pick<AttemptSummary, 'seq'>[]>;
}

/** One search of each stream serves all the repairs. */
export async function eventsToFollow(repairs: Repair[], sources: RepairSources): Promise<Map<Repair, SourceEvent[]>> {
  const following = new Map(repairs.map((repair) => [repair, [] as SourceEvent[]]));
  for (const stream of new Set(repairs.map((repair) => repair.stream))) {
    const byKey = new Map(repairs.filter((repair) => repair.stream === stream).map((repair) => [repair.key, repair]));
    const from = [...byKey.values()].reduce((least, { inOrder }) => Math.min(least, inOrder[0]!), Infinity);
    const to = sources.received?.stream === stream ? (sources.received.seq ?? 0) : Infinity;
    const events = await sources.reread({ stream, from, to, keys: new Set(byKey.keys()) });
    const unsent = new Set(events.length === 0 ? [] : (await sources.unsent([...byKey.keys()])).map(({ seq }) => seq));
    const inOrder = new Map([...byKey.values()].map((repair) => [repair, new Set(repair.inOrder)]));
    for (const event of events) {
      const repair = byKey.get(event.key!)!;
      const list = following.get(repair)!;
      // Once one event has to go again, all after it do.
      const hasFollowed = list.length === 0 && inOrder.get(repair)!.has(event.seq! + 1);
      if (event.seq! >= repair.inOrder[0]! && !hasFollowed && !unsent.has(event.seq)) list.push(event);
    }
  }
  return following;
}
