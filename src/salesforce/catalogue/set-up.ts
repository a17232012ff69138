/** The changes to an org that the channel picker offers. */
import { SettingError } from '../../core/faults.js';
import { type Channel, leafOf, objectOf, parseChannel } from '../channel.js';
import type { Org } from '../org.js';
import { malformedReply } from '../rest/rest-fault.js';

const longestGenericName = 80;

/** jsforce passes on whatever came, and an empty reply must not count as done. */
function requireSuccess(reply: { success: boolean } | null | undefined, path: string): void {
  if (reply?.success !== true) throw malformedReply(path);
}

/** Selects a change channel's object for Change Data Capture, as Setup does. Needs "Customize Application". */
export async function enableCapture(org: Org, channel: Channel, signal: AbortSignal): Promise<void> {
  if (!objectOf(channel)) throw new SettingError(`${channel.name} is not the change channel of one object.`);
  const selectedEntity = leafOf(channel);
  const member = {
    FullName: `ChangeEvents_${selectedEntity.replaceAll('__', '_')}`,
    Metadata: { eventChannel: 'ChangeEvents', selectedEntity },
  };
  const { tooling } = await org.connection(signal);
  requireSuccess(
    await tooling.create('PlatformEventChannelMember', member),
    '/tooling/sobjects/PlatformEventChannelMember',
  );
}

/** Takes the name with or without `/u/`, and gives the channel's full name. */
export async function createGenericChannel(org: Org, typed: string, signal: AbortSignal): Promise<string> {
  const { name } = parseChannel(`/u/${typed.trim().replace(/^\/?u\//i, '')}`);
  if (name.length > longestGenericName) {
    throw new SettingError(`The name has ${name.length} characters; Salesforce allows ${longestGenericName}.`);
  }
  const connection = await org.connection(signal);
  requireSuccess(await connection.create('StreamingChannel', { Name: name }), '/sobjects/StreamingChannel');
  return name;
}
