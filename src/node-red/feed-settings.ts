/** Reads the properties of a `salesforce-in` node. */
import { SettingError } from '../core/faults.js';
import { leafOf, parseChannel, pubsubCarries, type Channel } from '../salesforce/channel.js';
import { requireRecords } from '../salesforce/streaming/actions.js';
import type { Start } from '../salesforce/streaming/position.js';
import { parseReplayId } from '../salesforce/streaming/requests.js';
import type { FeedSettings } from '../salesforce/streaming/salesforce-feed.js';
import { notifyForFieldsOptions, pushTopicProblems, type PushTopicDefinition } from '../salesforce/push-topic-rules.js';
import { choice, flag, requiredText, text } from './settings.js';

type Config = Record<string, unknown>;

export function feedSettings(config: Config): FeedSettings {
  const pushTopic = pushTopicOf(config.pushTopic);
  const channel = channelOf(config.channel, pushTopic);
  const transport = choice(config.transport, 'Transport', ['auto', 'pubsub', 'cometd']);
  if (transport === 'pubsub' && !pubsubCarries(channel)) {
    throw new SettingError(`Pub/Sub does not carry ${channel.name}. Set the transport to auto or CometD.`);
  }
  const start = startOf(config);
  if (start === 'snapshot') requireRecords(channel, 'A snapshot');
  const onExpired = choice(config.onExpired, 'On expiry', ['recover', 'latest', 'stop']);
  return { channel, transport, start, onExpired, fullRecord: flag(config.fullRecord, 'Full record'), pushTopic };
}

function startOf(config: Config): Start {
  const start = choice(config.start, 'Start', ['latest', 'earliest', 'snapshot', 'replayId']);
  if (start !== 'replayId') return start;
  const given = requiredText(config.replayId, 'The replay id');
  const parsed = parseReplayId(given);
  if (parsed) return parsed;
  throw new SettingError(`The replay id is "${given}", but must be an event's msg.salesforce.replayId, -1 or -2.`);
}

function channelOf(value: unknown, pushTopic: PushTopicDefinition | undefined): Channel {
  if (!pushTopic) return parseChannel(requiredText(value, 'The channel'));
  const channel = parseChannel(text(value, 'The channel') || `/topic/${pushTopic.name}`);
  if (channel.kind === 'pushTopic' && leafOf(channel).toLowerCase() === pushTopic.name.toLowerCase()) return channel;
  throw new SettingError(`The node defines the PushTopic ${pushTopic.name}, but its channel is ${channel.name}.`);
}

function pushTopicOf(value: unknown): PushTopicDefinition | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  const { name, query, operations, notifyForFields } = value as Config;
  const notifies = (operation: string): boolean =>
    flag((operations as Config | undefined)?.[operation] ?? true, `The PushTopic's operation ${operation}`);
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
