/** Every channel that an org has, for the channel picker. */
import { objectOfChangeEvent } from '../channel.js';
import type { Org } from '../org.js';
import { queryRows, type QueryResource, type Row } from '../rest/query.js';
import { malformedReply } from '../rest/rest-fault.js';
import { capturedEvents } from './capture.js';
import type { Catalogue, ChannelEntry } from './entries.js';
import { explain } from './explain.js';

type Part = Catalogue['problems'][number]['part'];

function textIn(row: Row, field: string): string {
  return typeof row[field] === 'string' ? row[field] : '';
}

export async function allObjects(org: Org, signal: AbortSignal): Promise<Row[]> {
  const described: unknown = await (await org.connection(signal)).describeGlobal();
  const list = (described as Row | undefined)?.sobjects;
  if (!Array.isArray(list)) throw malformedReply('/sobjects');
  return list.filter((row): row is Row => typeof row === 'object' && row !== null);
}

/** `captured` holds the change events that are selected in some channel, and is undefined when that is not known. */
function objectChannels(objects: Row[], captured: Set<string> | undefined): ChannelEntry[] {
  const labels = new Map(objects.map((object) => [textIn(object, 'name'), textIn(object, 'label')]));
  return objects.flatMap((row): ChannelEntry[] => {
    const name = textIn(row, 'name');
    // A platform event such as CdsChangeEvent belongs to no object.
    const object = row.associateEntityType === null ? undefined : objectOfChangeEvent(name);
    if (object) {
      const silent = captured && !captured.has(name.toLowerCase()) ? 'captureOff' : undefined;
      return [{ name: `/data/${name}`, kind: 'change', label: labels.get(object) || object, silent }];
    }
    // Standard events have no suffix, and unlike the objects that store them they cannot be queried.
    const isEvent = name.endsWith('__e') || (/Event(Stream)?$/.test(name) && row.queryable === false);
    if (!isEvent) return [];
    const label = labels.get(name) || name;
    return [{ name: `/event/${name}`, kind: 'platformEvent', label, publishable: row.createable !== false }];
  });
}

function pushTopicChannel(row: Row): ChannelEntry {
  const name = textIn(row, 'Name');
  const operations = {
    create: row.NotifyForOperationCreate !== false,
    update: row.NotifyForOperationUpdate !== false,
    delete: row.NotifyForOperationDelete !== false,
    undelete: row.NotifyForOperationUndelete !== false,
  };
  const notifyForFields = textIn(row, 'NotifyForFields') || 'Referenced';
  return {
    name: `/topic/${name}`,
    kind: 'pushTopic',
    label: name,
    silent: row.IsActive === false ? 'inactive' : undefined,
    pushTopic: { name, query: textIn(row, 'Query'), operations, notifyForFields },
  };
}

function genericChannel(row: Row): ChannelEntry {
  const name = textIn(row, 'Name');
  return { name, kind: 'generic', label: name, publishable: true };
}

function customChannel(row: Row): ChannelEntry {
  const carriesChanges = row.ChannelType === 'data';
  const developerName = [textIn(row, 'NamespacePrefix'), textIn(row, 'DeveloperName')].filter(Boolean).join('__');
  return {
    name: `/${carriesChanges ? 'data' : 'event'}/${developerName}__chn`,
    kind: carriesChanges ? 'change' : 'platformEvent',
    label: textIn(row, 'MasterLabel') || developerName,
    custom: true,
  };
}

/** An org's own events and objects come before Salesforce's, of which there are hundreds. */
function byRelevance(one: ChannelEntry, other: ChannelEntry): number {
  return Number(other.name.includes('__')) - Number(one.name.includes('__')) || one.label.localeCompare(other.label);
}

const pushTopicQuery =
  'SELECT Name, Query, IsActive, NotifyForFields, NotifyForOperationCreate, NotifyForOperationUpdate, ' +
  'NotifyForOperationDelete, NotifyForOperationUndelete FROM PushTopic';
const customChannelQuery = 'SELECT DeveloperName, NamespacePrefix, ChannelType, MasterLabel FROM PlatformEventChannel';

/** Costs five API calls. Each part needs a right of its own, so one that is refused does not hide the others. */
export async function listChannels(org: Org, signal: AbortSignal): Promise<Catalogue> {
  await org.session(signal);
  const problems: Catalogue['problems'] = [];
  const read = <T>(part: Part, rows: Promise<T>): Promise<T | undefined> =>
    rows.catch((error: unknown) => void problems.push({ part, message: explain(error) }));
  const query = (resource: QueryResource, soql: string): Promise<Row[]> => queryRows(org, resource, soql, signal);
  const [objects = [], pushTopics = [], generic = [], custom = [], captured] = await Promise.all([
    read('objects', allObjects(org, signal)),
    read('pushTopics', query('query', pushTopicQuery)),
    read('generic', query('query', 'SELECT Name FROM StreamingChannel')),
    read('custom', query('tooling/query', customChannelQuery)),
    read('capture', capturedEvents(org, signal)),
  ]);
  const listed = [
    ...objectChannels(objects, captured),
    ...pushTopics.map(pushTopicChannel),
    ...generic.map(genericChannel),
    ...custom.filter((row) => row.DeveloperName !== 'ChangeEvents').map(customChannel),
  ];
  const allChanges: ChannelEntry = { name: '/data/ChangeEvents', kind: 'change', label: 'ChangeEvents' };
  return { channels: [...listed.sort(byRelevance), allChanges], problems };
}
