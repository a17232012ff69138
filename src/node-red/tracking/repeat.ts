/** Sends an event again from its source, where the copy that waits at a node is of no use. */
import type { Context } from './context.js';
import { Hold, type EventGroup, type Route } from './hold.js';

const gathering = new Map<EventGroup, Hold[]>();

/** The holds of one event that are given up in the same tick share one repeat. */
export function repeatFromSource(context: Context, hold: Hold): void {
  for (const root of [...hold.rootHolds()]) {
    // A message that stands for several events is made anew from what went into it.
    const waiting = root === hold ? hold : new Hold(root.place, root.group, root.copy, 'retrying');
    waiting.enter(hold.failure ? 'retrying' : 'working');
    if (gathering.size === 0) process.nextTick(() => sendGathered(context));
    gathering.set(root.group, [...(gathering.get(root.group) ?? []), waiting]);
  }
  if (hold.group.parents) hold.place.end(hold);
}

/** Whether the user has changed the way to the hold's node since it failed, or removed that node. */
export function wayHasChanged({ wiring }: Context, { place, failure, group }: Hold): boolean {
  const sourceId = group.root.origin?.nodeId;
  if (!wiring.isEnabled(place.id)) return true;
  return failure !== undefined && sourceId !== undefined && failure.way !== wiring.digestOfWay(sourceId, place.id);
}

function sendGathered(context: Context): void {
  const all = [...gathering];
  gathering.clear();
  for (const [root, gathered] of all) {
    const holds = gathered.filter(({ own }) => own);
    const { attempt, origin } = root;
    if (!attempt || !origin) for (const hold of holds) hold.place.handSoon(hold);
    else if (holds.length > 0) origin.emit(attempt, groupFor(context, root, origin.nodeId, holds));
  }
}

/** The repeat travels along the wires that lead to the holds' nodes, and wherever the event has not been before. */
function groupFor(context: Context, root: EventGroup, sourceId: string, holds: Hold[]): EventGroup {
  const { wiring, index } = context;
  if (holds.some(({ place }) => place.id === sourceId)) {
    root.onWire();
    for (const hold of holds) hold.place.end(hold);
    return root;
  }
  const group = index.derive(holds);
  const visited = new Set(root.visited);
  const changed = new Set(holds.filter((hold) => wayHasChanged(context, hold)));
  const ways = holds.map(({ place }) => wiring.way(sourceId, place.id));
  const isOnWay = (id: string): boolean => ways.some((way) => way.has(id));
  const leadsToNewNode = (id: string): boolean =>
    changed.size > 0 && [...wiring.behind(id)].some((next) => !visited.has(next));
  // The node was reached through context or a Catch node, so any wire may lead there.
  const wayIsUnknown = changed.size === 0 && ways.some((way) => way.size === 0);
  const arrived = new Set<string>();
  const route: Route = {
    admit: (id) => {
      if (holds.some(({ place }) => place.id === id)) return (arrived.add(id), root);
      if (isOnWay(id) || wayIsUnknown || (visited.has(id) && leadsToNewNode(id))) return group;
      return visited.has(id) ? undefined : root;
    },
    failureAt: (id) => holds.find(({ place }) => place.id === id)?.failure,
    bypasses: (id) => visited.has(id),
  };
  group.route = route;
  group.onPhase = () => {
    if (group.phase !== undefined && group.phase !== 'unconfirmed') return;
    group.onPhase = undefined;
    for (const hold of holds.filter(({ repeat, own }) => repeat === group && own)) {
      // An event-ack node that asks for another try is not reached when that try goes well.
      const wentWell = wiring.typeOf(hold.place.id) === 'event-ack' && group.phase === undefined;
      // A node before it has dropped the repeat as one that it has seen, so the copy has to do.
      if (arrived.has(hold.place.id) || changed.has(hold) || wentWell || !hold.copy) hold.place.end(hold);
      else hold.place.handSoon(hold);
    }
  };
  for (const hold of holds) hold.repeat = group;
  return group;
}
