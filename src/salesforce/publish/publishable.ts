/** The editor uses this file too, so it imports nothing from Node.js. */
import { SettingError } from '../../core/faults.js';
import { parseChannel } from '../channel.js';
import type { Transport } from './transport-choice.js';

/** The channel's full name. Throws a SettingError for one that cannot be published to over this transport. */
export function publishableChannel(typed: string, transport: Transport): string {
  const { kind, name } = parseChannel(typed);
  if (kind === 'change' || kind === 'pushTopic') {
    throw new SettingError(
      `Only Salesforce publishes to ${name}, when records change. Give a Platform Event (/event/Order__e) or a generic channel (/u/alerts).`,
    );
  }
  if (kind === 'platformEvent' && name.endsWith('__chn')) {
    throw new SettingError(
      `${name} is a custom channel. Publish to one of its Platform Events, whose names end in __e.`,
    );
  }
  if (kind === 'generic' && transport === 'pubsub') {
    throw new SettingError(
      `Pub/Sub does not carry generic channels such as ${name}. Set the transport to auto or REST.`,
    );
  }
  return name;
}
