/** The changes to an org that the channel picker offers. */
import { SettingError } from '../../core/faults.js';
import { type Channel, leafOf, objectOf, parseChannel } from '../channel.js';
import type { Org } from '../org.js';
import { malformedReply } from '../rest/rest-fault.js';
import { meaning } from './explain.js';

const longestGenericName = 80;
const noRight = /^(INSUFFICIENT_ACCESS|INVALID_TYPE|NOT_FOUND)/;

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
    await tooling
      .create('PlatformEventChannelMember', member)
      .catch(meaning(/^DUPLICATE/, `Change Data Capture is on for ${objectOf(channel)} already.`))
      .catch(
        meaning(
          noRight,
          'The Salesforce user needs the right Customize Application for this. An administrator can also switch it on in Setup, Change Data Capture.',
        ),
      ),
    '/tooling/sobjects/PlatformEventChannelMember',
  );
}

/** Takes the name with or without `/u/`, and gives the channel's full name. */
export async function createGenericChannel(org: Org, typed: string, signal: AbortSignal): Promise<string> {
  const leaf = typed.trim().replace(/^\/?u\//i, '');
  if (!/^\/*\w[\w/]*$/.test(leaf))
    throw new SettingError('Give a name of letters, digits, _ and /, such as /u/alerts.');
  const { name } = parseChannel(`/u/${leaf}`);
  if (name.length > longestGenericName) {
    throw new SettingError(`The name has ${name.length} characters; Salesforce allows ${longestGenericName}.`);
  }
  const connection = await org.connection(signal);
  const reply = await connection
    .create('StreamingChannel', { Name: name })
    .catch(meaning(/^DUPLICATE/, `The org has the channel ${name} already. Choose it from the list.`))
    .catch(meaning(noRight, 'The Salesforce user needs Create on Streaming Channels for this.'));
  requireSuccess(reply, '/sobjects/StreamingChannel');
  return name;
}
