/** Salesforce accepts a subscription to an object that is not selected for Change Data Capture, and then sends nothing. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Channel, leafOf, objectOf } from '../channel.js';
import type { Org } from '../org.js';
import { queryRows } from '../rest/query.js';

/** Each look costs an API call, and capture is seldom switched off. */
const timesRarerWhileOn = 12;

/** The change events that are selected in some channel, in lower case. Needs "View Setup and Configuration". */
export async function capturedEvents(org: Org, signal: AbortSignal): Promise<Set<string>> {
  const members = await queryRows(
    org,
    'tooling/query',
    'SELECT SelectedEntity FROM PlatformEventChannelMember',
    signal,
  );
  return new Set(members.map(({ SelectedEntity }) => String(SelectedEntity).toLowerCase()));
}

export async function hasPersonAccounts(org: Org, signal: AbortSignal): Promise<boolean> {
  return (await org.describe('Account', { fresh: true, signal })).fields.some(({ name }) => name === 'IsPersonAccount');
}

function silenceOf(channel: Channel, captured: Set<string>): string | undefined {
  const object = objectOf(channel);
  const isOn = object
    ? captured.has(leafOf(channel).toLowerCase())
    : [...captured].some((name) => name.endsWith('changeevent'));
  if (isOn) return undefined;
  return `Change Data Capture is off for ${object ?? 'every object'}, so no events will arrive. Switch it on in the node's dialog, or in Setup.`;
}

/**
 * Calls `report` with the reason when capture is found to be off for the channel, and with undefined when it is on again.
 * Resolves once `signal` aborts, and never rejects: a look that fails, as it does without the right, changes nothing.
 */
export async function watchCapture(
  org: Org,
  channel: Channel,
  signal: AbortSignal,
  report: (silence: string | undefined) => void,
): Promise<void> {
  if (!objectOf(channel) && channel.name !== '/data/ChangeEvents') return;
  let reported: string | undefined;
  while (!signal.aborted) {
    const silence = await capturedEvents(org, signal).then(
      (captured) => silenceOf(channel, captured),
      () => reported,
    );
    if (silence !== reported && !signal.aborted) report((reported = silence));
    const waitMs = org.timings.definitionMs * (silence ? 1 : timesRarerWhileOn);
    await sleep(waitMs, undefined, { signal, ref: false }).catch(() => undefined);
  }
}
