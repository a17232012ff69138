import { filledFields, type ChangeCapture } from './change-capture.js';
import type { Values } from './definition.js';
import type { Content } from './events.js';
import type { Catalogue } from './catalogue.js';
import type { Channels } from './channels.js';
import { fillDefaults } from './values.js';

/** Returns what turns bare fields or text into an event of the channel's kind. */
export function floodBuilder(
  { catalogue, channels }: { catalogue: Catalogue; channels: Channels },
  capture: ChangeCapture,
  { channel, object, stamps }: { channel: string; object: string | undefined; stamps: Values },
): (made: Values | string, index: number) => Content {
  if (channel.startsWith('/u/')) return (payload) => ({ kind: 'generic', payload: payload as string });
  const topic = channels.pushTopics().get(channel);
  const name = object ?? (channel.startsWith('/data/') ? 'Account' : 'Order__e');
  const definition = topic?.definition ?? channels.definitionOf(channel) ?? catalogue.table(name).definition;
  if (definition.kind === 'event') {
    const common = { CreatedDate: stamps.CreatedDate, CreatedById: stamps.CreatedById };
    fillDefaults(definition, common);
    return (fields) => ({ kind: 'platformEvent', definition, fields: { ...common, ...(fields as Values) } });
  }
  const table = catalogue.table(definition.name);
  const header = capture.header(definition, 'CREATE', []);
  return (made, index) => {
    const { Id, ...given } = made as Values;
    const id = (Id as string | undefined) ?? table.idAt(index);
    if (topic) return topic.event(Id ? 'updated' : 'created', { ...stamps, ...given, Id: id });
    if (!Id) return { ...header, recordIds: [id], fields: filledFields(definition, { ...stamps, ...given }) };
    const fields = { ...given, LastModifiedDate: stamps.LastModifiedDate };
    return { ...header, changeType: 'UPDATE', recordIds: [id], fields, changedFields: Object.keys(fields) };
  };
}
