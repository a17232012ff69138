import { messageOf } from '../../core/faults.js';
import type { RunningNode } from '../../node-red/admin/replies.js';
import { requiredReplayId } from '../../node-red/properties/salesforce-in.js';
import { parseChannel } from '../../salesforce/channel.js';
import { ask } from '../admin.js';
import { textOf } from '../text.js';
import { confirm, element, note } from '../widgets.js';
import { mayHaveRecords } from './channel-note.js';

const text = textOf('salesforce-in');
const allPlaces = ['earliest', 'latest', 'snapshot', 'replayId', 'time'];

/** As in a node's properties. */
export interface Start {
  start?: string;
  replayId?: string;
}

/** Asks where to start again, with what that costs, and does it. Resolves with the choice, if the user went ahead. */
export async function offerRewind(
  { id, subject }: Pick<RunningNode, 'id' | 'subject'>,
  question: string,
  { start = 'earliest', replayId = '' }: Start = {},
): Promise<Start | undefined> {
  const places = allPlaces.filter((value) => value !== 'snapshot' || mayHaveRecords(parseChannel(subject)));
  const place = element('select').attr('aria-label', text('label.start'));
  place.append(places.map((value) => new Option(text(`start.${value}`), value)));
  place.val(places.includes(start) ? start : 'earliest');
  const idField = element('input').attr({ type: 'text', 'aria-label': text('label.replayId') });
  const timeField = element('input').attr({ type: 'datetime-local', 'aria-label': text('start.time') });
  const consequence = element('div');
  const explain = (): void => {
    const chosen = String(place.val());
    idField.toggle(chosen === 'replayId');
    timeField.toggle(chosen === 'time');
    consequence.empty().append(note('warning', text(`rewind.${chosen}`)));
  };
  place.on('change', explain);
  explain();
  const fields = element('div', 'sfb-inline').append(place, idField.val(replayId), timeField);
  const content = element('div').append(element('p', '', question), fields, consequence);
  const time = (): Date => new Date(String(timeField.val()));
  const objection = (): string | undefined => {
    if (place.val() === 'time')
      return time().getTime() <= Date.now() && time().getFullYear() > 2000 ? undefined : text('rewind.noTime');
    return place.val() === 'replayId' ? replayIdProblem(String(idField.val())) : undefined;
  };
  if (!(await confirm(content, text('rewind.yes'), text('rewind.no'), objection))) return undefined;

  const chosen = String(place.val());
  const to = chosen === 'replayId' ? String(idField.val()).trim() : chosen === 'time' ? time().toJSON() : chosen;
  // The runtime words its refusals for the action's message.
  await ask('action', { id, action: 'rewind', to }).catch((error: unknown) => {
    throw new Error(messageOf(error).replace(/^msg\.to\b/, text('rewind.given')));
  });
  return { start: chosen, replayId: to };
}

function replayIdProblem(typed: string): string | undefined {
  if (typed.trim() === '') return text('rewind.noReplayId');
  try {
    requiredReplayId(typed);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
