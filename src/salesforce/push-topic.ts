import { ContentFault, SettingError } from '../core/faults.js';
import type { Org } from './org.js';
import type { PushTopicDefinition } from './push-topic-rules.js';
import { queryPage, type Row } from './rest/query.js';
import { malformedReply, RestFault, rowFault } from './rest/rest-fault.js';
import { soqlText } from './rest/soql.js';

/** SOQL compares names in any letter case. */
export async function findPushTopic(
  org: Org,
  name: string,
  fields: readonly string[],
  signal: AbortSignal,
): Promise<Row | undefined> {
  const soql = `SELECT ${fields.join(',')} FROM PushTopic WHERE Name = ${soqlText(name)}`;
  return (await queryPage(org, 'query', soql, signal)).records[0];
}

/** Creates or updates the topic, and writes nothing if it is right already. Gives its name as the org spells it. */
export async function deployPushTopic(org: Org, topic: PushTopicDefinition, signal: AbortSignal): Promise<string> {
  try {
    return await write(org, topic, signal);
  } catch (error) {
    // Another node with the same definition created it in the meantime.
    if (error instanceof RestFault && error.code === 'DUPLICATE_VALUE') return write(org, topic, signal);
    throw error;
  }
}

async function write(org: Org, topic: PushTopicDefinition, signal: AbortSignal): Promise<string> {
  const wanted = {
    Query: topic.query,
    IsActive: true,
    NotifyForFields: topic.notifyForFields,
    NotifyForOperationCreate: topic.operations.create,
    NotifyForOperationUpdate: topic.operations.update,
    NotifyForOperationDelete: topic.operations.delete,
    NotifyForOperationUndelete: topic.operations.undelete,
  };
  const record = { ...wanted, ApiVersion: Number(org.settings.apiVersion) };
  const found = await findPushTopic(org, topic.name, ['Id', 'Name', ...Object.keys(wanted)], signal);
  if (!found) {
    requireSaved(await (await org.connection(signal)).create('PushTopic', { Name: topic.name, ...record }));
    return topic.name;
  }
  if (Object.entries(wanted).some(([field, value]) => found[field] !== value)) {
    const connection = await org.connection(signal);
    requireSaved(await connection.update('PushTopic', { Id: encodeURIComponent(String(found.Id)), ...record }));
  }
  return typeof found.Name === 'string' ? found.Name : topic.name;
}

/** jsforce passes on whatever came with a successful status. */
function requireSaved(reply: { success: boolean; errors: unknown } | undefined): void {
  if (reply?.success === true) return;
  const fault = rowFault(reply?.errors, 'record') ?? malformedReply('/sobjects/PushTopic');
  throw fault instanceof ContentFault ? new SettingError(`The PushTopic was not saved. ${fault.message}`) : fault;
}
