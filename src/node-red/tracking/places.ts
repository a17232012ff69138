/** Where an event's messages are in the flow, as it is stored. */
import { restoreMessage, storeMessage, type StoredMessage } from '../../core/message.js';
import { Hold, type EventGroup, type NodeFailure } from './hold.js';
import type { NodeState } from './node-state.js';

export interface StoredPlace {
  node: string;
  /** Absent where the message is the event itself. */
  copy?: StoredMessage;
  failure?: NodeFailure;
  /** `memory` names the state in which the node has it. */
  unconfirmed?: { memory: string | undefined; serial: number; isDone: boolean; confirmAt: number | undefined };
}

export interface StoredFlow {
  token: string;
  visited: string[];
  /** Absent where they are not known, so that the event goes through the whole flow again. */
  places?: StoredPlace[];
}

/** The messages of a larger Split are made again from the source. */
const mostCopies = 2000;

export function storeFlow(group: EventGroup, withPlaces: boolean): StoredFlow {
  const { token, visited, attempt } = group;
  const holds = [...group.holds];
  if (!withPlaces || holds.length === 0) return { token, visited };
  const withCopies = holds.length <= mostCopies;
  const places = (withCopies ? holds : [...new Map(holds.map((hold) => [hold.place, hold])).values()]).map((hold) => {
    const { copy, failure, own, serial, isDone, confirmAt } = hold;
    const state = hold.place as NodeState;
    const place: StoredPlace = { node: state.id, failure };
    if (!withCopies || !copy) place.copy = { value: {}, partial: true };
    else if (copy !== attempt?.event.message)
      place.copy = { ...storeMessage(copy), ...(hold.copyIsPartial && { partial: true }) };
    if (own === 'unconfirmed') place.unconfirmed = { memory: state.memoryOf(hold), serial, isDone, confirmAt };
    return place;
  });
  return { token, visited, places };
}

export function restorePlace(group: EventGroup, state: NodeState, { copy, failure, unconfirmed }: StoredPlace): void {
  const isKept = unconfirmed?.memory !== undefined && unconfirmed.memory === state.memoryOf(unconfirmed);
  if (isKept && unconfirmed.serial <= state.silence.confirmedUpTo) return;
  const hasCopy = !copy || Object.keys(copy.value).length > 0;
  const message = copy ? restoreMessage(copy.value) : group.attempt?.event.message;
  const hold = new Hold(state, group, hasCopy ? message : undefined, 'working');
  Object.assign(hold, { failure, copyIsPartial: copy?.partial === true, isDone: unconfirmed?.isDone ?? false });
  if (unconfirmed) state.unconfirm(hold);
  if (isKept) hold.confirmAt = unconfirmed.confirmAt;
  else if (failure && !unconfirmed) state.retryNow(hold);
  else state.interrupt(hold);
}
