/** Which records a channel reports on. */
import { SettingError } from '../../core/faults.js';
import { leafOf, objectOf, objectOfChangeEvent, type Channel } from '../channel.js';
import type { Org } from '../org.js';
import { parseTopicQuery } from '../push-topic-rules.js';
import { findPushTopic } from '../push-topic.js';
import { queryRows, type Row } from '../rest/query.js';

export interface Subject {
  object: string;
  /** A PushTopic's fields. */
  fields?: readonly string[];
  /** SOQL conditions that its records meet. */
  conditions: readonly string[];
}

export async function subjectsOf(org: Org, channel: Channel, signal: AbortSignal): Promise<Subject[]> {
  if (channel.kind === 'pushTopic') return [await topicSubject(org, channel, signal)];
  const object = objectOf(channel);
  return object === undefined ? memberSubjects(org, channel, signal) : [{ object, conditions: [] }];
}

export function subjectNamed(subjects: readonly Subject[], name: string): Subject | undefined {
  return subjects.find(({ object }) => object.toLowerCase() === name.toLowerCase());
}

async function topicSubject(org: Org, channel: Channel, signal: AbortSignal): Promise<Subject> {
  const topic = await findPushTopic(org, leafOf(channel), ['Query'], signal);
  const query = typeof topic?.Query === 'string' ? parseTopicQuery(topic.Query) : undefined;
  if (!query) throw new SettingError(`The query of ${channel.name} cannot be read. The user needs Read on PushTopic.`);
  const filter = filterCondition(channel.subscription.slice(channel.name.length + 1));
  return { object: query.object, fields: query.fields, conditions: [query.where, filter].filter(Boolean) };
}

/** In a subscription's filter, `&` means OR. Each value must be one literal, so that it cannot become syntax. */
export function filterCondition(filter: string): string {
  const terms = filter.match(/\w+=(?:'(?:\\.|[^'\\])*'|[\w.:+-]+)/g) ?? [];
  if (terms.join('&') !== filter) {
    throw new SettingError(`The filter "${filter}" must read Field='text'&Field=1 for its records to be loaded.`);
  }
  return terms.join(' OR ');
}

async function memberSubjects(org: Org, channel: Channel, signal: AbortSignal): Promise<Subject[]> {
  const tooling = (soql: string): Promise<Row[]> => queryRows(org, 'tooling/query', soql, signal);
  const leaf = leafOf(channel).toLowerCase();
  const channels = await tooling('SELECT Id, DeveloperName, NamespacePrefix FROM PlatformEventChannel');
  const id = channels.find((row) => [nameOf(row), `${nameOf(row)}__chn`].includes(leaf))?.Id;
  const isOurs = ({ EventChannel }: Row): boolean =>
    typeof EventChannel === 'string' &&
    (EventChannel.toLowerCase() === leaf || (typeof id === 'string' && id.startsWith(EventChannel.slice(0, 15))));
  const members = await tooling(
    'SELECT EventChannel, SelectedEntity, FilterExpression FROM PlatformEventChannelMember',
  );
  const subjects = members.filter(isOurs).map(({ SelectedEntity, FilterExpression }) => {
    const object = objectOfChangeEvent(String(SelectedEntity));
    if (object === undefined) {
      throw new SettingError(`${channel.name} has a member, ${String(SelectedEntity)}, that names no object.`);
    }
    return { object, conditions: isPlainSoql(FilterExpression) ? [FilterExpression] : [] };
  });
  if (subjects.length === 0) {
    throw new SettingError(`${channel.name} has no objects. Select some for Change Data Capture in Salesforce.`);
  }
  return subjects.sort((one, other) => one.object.localeCompare(other.object));
}

function nameOf({ NamespacePrefix, DeveloperName }: Row): string {
  return [NamespacePrefix, DeveloperName].filter(Boolean).join('__').toLowerCase();
}

/** A dotted name is the event's own, such as `ChangeEventHeader.changeType`, and no query knows it. */
function isPlainSoql(expression: unknown): expression is string {
  return (
    typeof expression === 'string' && expression !== '' && !/[a-z]\.[a-z]/i.test(expression.replace(/'[^']*'/g, ''))
  );
}
