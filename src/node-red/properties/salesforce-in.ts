import { SettingError } from '../../core/faults.js';
import { type Channel, hasRecords, leafOf, objectOf, parseChannel, pubsubCarries } from '../../salesforce/channel.js';
import {
  notifyForFieldsOptions,
  type PushTopicDefinition,
  pushTopicProblems,
} from '../../salesforce/push-topic-rules.js';
import { namesIn } from '../../salesforce/records/names.js';
import { parseReplayId } from '../../salesforce/replay-id.js';
import { choice, flag, requiredText, text } from '../settings.js';
import { sourceProperties } from './common.js';
import type { Readers, Values } from './readers.js';
import { fieldList } from './salesforce-records.js';

export const changeTypeNames = ['create', 'update', 'delete', 'undelete'] as const;

export const salesforceInProperties = {
  pushTopic: pushTopicOf,
  channel: channelOf,
  transport(values) {
    const transport = choice(values.transport, 'Transport', ['auto', 'pubsub', 'cometd']);
    if (transport !== 'pubsub' || pubsubCarries(channelOf(values))) return transport;
    throw new SettingError(`Pub/Sub does not carry ${channelOf(values).name}. Set the transport to auto or CometD.`);
  },
  start: startOf,
  replayId: (values) => (startOf(values) === 'replayId' ? requiredReplayId(values.replayId) : undefined),
  onExpired: ({ onExpired }) => choice(onExpired, 'On expiry', ['recover', 'latest', 'stop']),
  fullRecord: ({ fullRecord }) => flag(fullRecord, 'Full record'),
  changeTypes(values) {
    const typed = [values.changeTypes].flat().map((each) => text(each, 'The list of change types'));
    const types = namesIn(typed.join()).map((type) => choice(type, 'A change type', changeTypeNames));
    return types.length > 0 ? types : [...changeTypeNames];
  },
  watch(values) {
    const fields = fieldList(values.watch, 'The list of watched fields', false);
    if (fields.length === 0 || objectOf(channelOf(values))) return fields;
    throw new SettingError('Watching fields needs the change channel of one object, such as /data/AccountChangeEvent.');
  },
  ignoreOwn(values) {
    const ignoreOwn = flag(values.ignoreOwn, 'Ignore own changes');
    if (!ignoreOwn || channelOf(values).kind === 'change') return ignoreOwn;
    throw new SettingError(
      `Only change events say who made them, so ${channelOf(values).name} cannot ignore own changes.`,
    );
  },
  ...sourceProperties,
} satisfies Readers;

export function requiredReplayId(value: unknown): NonNullable<ReturnType<typeof parseReplayId>> {
  const given = requiredText(value, 'The replay id');
  const parsed = parseReplayId(given);
  if (parsed) return parsed;
  throw new SettingError(`The replay id is "${given}", but must be that of an event, such as 1042, or -1 or -2.`);
}

function startOf(values: Values): 'latest' | 'earliest' | 'snapshot' | 'replayId' {
  const start = choice(values.start, 'Start', ['latest', 'earliest', 'snapshot', 'replayId']);
  if (start !== 'snapshot' || hasRecords(channelOf(values).kind)) return start;
  throw new SettingError(
    `A snapshot needs a change channel or a PushTopic, and ${channelOf(values).name} has no records.`,
  );
}

function channelOf(values: Values): Channel {
  const topicName = text((values.pushTopic as Values | null | undefined)?.name, "The PushTopic's name");
  if (!topicName) return parseChannel(requiredText(values.channel, 'The channel'));
  const channel = parseChannel(text(values.channel, 'The channel') || `/topic/${topicName}`);
  if (channel.kind === 'pushTopic' && leafOf(channel).toLowerCase() === topicName.toLowerCase()) return channel;
  throw new SettingError(`The node defines the PushTopic ${topicName}, but its channel is ${channel.name}.`);
}

/** The grammar of the condition is left to the org here, so that no query which Salesforce takes can stop a node. */
export function pushTopicOf({ pushTopic }: Values): PushTopicDefinition | undefined {
  if (typeof pushTopic !== 'object' || pushTopic === null) return undefined;
  const { name, query, operations, notifyForFields } = pushTopic as Values;
  const notifies = (operation: string): boolean =>
    flag((operations as Values | undefined)?.[operation] ?? true, `The PushTopic's operation ${operation}`);
  const definition = {
    name: text(name, "The PushTopic's name"),
    query: text(query, "The PushTopic's query"),
    operations: {
      create: notifies('create'),
      update: notifies('update'),
      delete: notifies('delete'),
      undelete: notifies('undelete'),
    },
    notifyForFields: choice(notifyForFields, 'NotifyForFields', notifyForFieldsOptions),
  };
  if (definition.name === '' && definition.query === '') return undefined;
  const problems = pushTopicProblems(definition).map(({ message }) => message);
  if (problems.length > 0) throw new SettingError(`The PushTopic cannot be deployed. ${problems.join(' ')}`);
  return definition;
}
