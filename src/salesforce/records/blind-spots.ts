/** What a change channel would leave out, without a word, as the org is set up. */
import { SettingError } from '../../core/faults.js';
import { abortable } from '../../net/abortable.js';
import { capturedEvents, hasPersonAccounts } from '../catalogue/capture.js';
import { objectOf, type Channel } from '../channel.js';
import type { Org } from '../org.js';
import { unlessRefused } from '../rest/rest-fault.js';
import { subjectsOf } from './scope.js';
import { hiddenRecordsWarning, isFileObject, Visibility } from './visibility.js';

const personAccounts =
  'This org has person accounts. Their changes leave out fields such as PersonEmail until Change Data Capture is on for Contact too.';

/** Gives a warning for each. Costs no API call for the channel of one object, unless that is Account or a file object. */
export async function blindSpotsOf(org: Org, channel: Channel, signal: AbortSignal): Promise<string[]> {
  const spots: string[] = [];
  for (const object of await objectsOf(org, channel, signal)) {
    if (object.toLowerCase() === 'account' && (await missesPersonFields(org, signal))) {
      spots.push(personAccounts);
    }
    if (isFileObject(object) && !(await abortable(org.shared(Visibility).seesAll(object, true), signal))) {
      spots.push(hiddenRecordsWarning(object));
    }
  }
  return spots;
}

async function objectsOf(org: Org, channel: Channel, signal: AbortSignal): Promise<string[]> {
  if (channel.kind !== 'change') return [];
  const only = objectOf(channel);
  if (only) return [only];
  try {
    return (await unlessRefused(subjectsOf(org, channel, signal)))?.map(({ object }) => object) ?? [];
  } catch (error) {
    if (error instanceof SettingError) return [];
    throw error;
  }
}

/** Where the user may not list what is captured, it is safer to warn. */
async function missesPersonFields(org: Org, signal: AbortSignal): Promise<boolean> {
  if (!(await unlessRefused(hasPersonAccounts(org, signal)))) return false;
  return !(await unlessRefused(capturedEvents(org, signal)))?.has('contactchangeevent');
}
