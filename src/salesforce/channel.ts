/** Channel names, as Salesforce wants them and as people type them. No I/O, so the editor can bundle it. */
import { SettingError } from '../core/faults.js';

export type ChannelKind = 'pushTopic' | 'generic' | 'platformEvent' | 'change';

export interface Channel {
  readonly kind: ChannelKind;
  /** Such as `/topic/Accounts`, without any filter. It is `msg.topic`, and the key in CometD's replay map. */
  readonly name: string;
  /** What to subscribe to: the name, and a PushTopic's `?filter` if it has one. */
  readonly subscription: string;
}

const prefixes: Record<ChannelKind, string> = {
  pushTopic: '/topic/',
  generic: '/u/',
  platformEvent: '/event/',
  change: '/data/',
};
const kinds = Object.keys(prefixes) as ChannelKind[];
const longestInput = 4000;
const hourMs = 3_600_000;

/** Mends all that can be mended without asking the org. Throws a SettingError that names what is wrong. */
export function parseChannel(typed: string): Channel {
  if (typed.length > longestInput) throw new SettingError(`The channel is longer than ${longestInput} characters.`);
  const mark = typed.indexOf('?');
  const path = (mark < 0 ? typed : typed.slice(0, mark)).replace(/[\u200b\ufeff]/g, '').trim();
  const filter = mark < 0 ? '' : tidyFilter(typed.slice(mark + 1));
  const parts = path
    .split('/')
    .map((part) => part.trim())
    .filter((part) => part !== '');
  if (parts.length === 0) throw new SettingError('The channel is empty. Give one such as /event/Order__e.');
  if (!parts.every((part) => /^\w+$/.test(part))) {
    throw new SettingError(
      `The channel "${path}" may hold only letters, digits, _ and /. Use API names, as in /event/Order_Placed__e.`,
    );
  }
  const [kind, leaf] = kindAndLeaf(parts, path);
  if (filter !== '' && kind !== 'pushTopic') {
    throw new SettingError(`Only a PushTopic takes a ?filter. Filter ${path} in Salesforce, with a custom channel.`);
  }
  const name = prefixes[kind] + leaf;
  return { kind, name, subscription: filter === '' ? name : `${name}?${filter}` };
}

function kindAndLeaf(parts: string[], path: string): [ChannelKind, string] {
  const [first = '', ...rest] = parts;
  const kind = kinds.find((candidate) => prefixes[candidate] === `/${first.toLowerCase()}/`);
  if (kind === undefined && rest.length > 0) {
    throw new SettingError(`The channel "${path}" must start with /event/, /data/, /topic/ or /u/.`);
  }
  if (kind === undefined) return kindBySuffix(first) ?? refuseBareName(first);
  const leaf = rest.join('/');
  if (leaf === '') throw new SettingError(`The channel "${path}" lacks a name after ${prefixes[kind]}.`);
  if (kind === 'generic') return [kind, leaf];
  if (rest.length > 1) throw new SettingError(`The channel "${path}" may have only one name after ${prefixes[kind]}.`);
  if (kind === 'pushTopic') return [kind, leaf];
  if (/__chn$/i.test(leaf)) return [kind, `${leaf.slice(0, -5)}__chn`];
  if (kind === 'platformEvent' && /__c$/i.test(leaf)) {
    throw new SettingError(
      `${leaf} is an object. Its changes are on /data/${leaf.slice(0, -1)}ChangeEvent; a platform event ends in __e.`,
    );
  }
  // Some standard platform events end like change events, such as CdsChangeEvent.
  if (kind === 'platformEvent' && /^[a-z\d]+ChangeEvent$/i.test(leaf)) return [kind, leaf];
  return kindBySuffix(leaf) ?? [kind, kind === 'change' ? `${leaf}ChangeEvent` : leaf];
}

function kindBySuffix(name: string): [ChannelKind, string] | undefined {
  if (/^ChangeEvents$/i.test(name)) return ['change', 'ChangeEvents'];
  if (/.__e$/i.test(name)) return ['platformEvent', `${name.slice(0, -1)}e`];
  const object = /^(.+__)c(?:ChangeEvent)?$/i.exec(name)?.[1] ?? /^(.+)ChangeEvent$/i.exec(name)?.[1];
  return object === undefined ? undefined : ['change', `${object}ChangeEvent`];
}

function refuseBareName(name: string): never {
  const readings = /__chn$/i.test(name)
    ? `/event/${name} for platform events or /data/${name} for change events`
    : `/data/${name}ChangeEvent for an object's changes, /event/${name}__e for a platform event, ` +
      `/topic/${name} for a PushTopic or /u/${name} for a generic channel`;
  throw new SettingError(`The channel "${name}" is ambiguous. Write ${readings}.`);
}

/** Drops the spaces around `=` and `&`, and keeps what stands in quotes. */
function tidyFilter(filter: string): string {
  const straight = filter.includes("'") ? filter : filter.replace(/[‘’]/g, "'");
  return straight.trim().replace(/('(?:\\.|[^'\\])*')|\s*([=&])\s*/g, '$1$2');
}

/** The part after the prefix: `Order__e`, a PushTopic's name, or a generic channel's path. */
export function leafOf(channel: Channel): string {
  return channel.name.slice(prefixes[channel.kind].length);
}

/** The same channel, with its name spelt as given. */
export function withLeaf(channel: Channel, leaf: string): Channel {
  const name = prefixes[channel.kind] + leaf;
  return { kind: channel.kind, name, subscription: name + channel.subscription.slice(channel.name.length) };
}

/** The object of a single-object change channel, such as `Employee__c`. */
export function objectOf(channel: Channel): string | undefined {
  return channel.kind === 'change' ? objectOfChangeEvent(leafOf(channel)) : undefined;
}

export function objectOfChangeEvent(eventName: string): string | undefined {
  const stem = /^(.+)ChangeEvent$/.exec(eventName)?.[1];
  return stem?.endsWith('__') ? `${stem}c` : stem;
}

export function changeEventOf(object: string): string {
  return `${object.replace(/__c$/, '__')}ChangeEvent`;
}

/** What a position is saved under. Neither letter case nor a filter changes a channel's replay ids. */
export function positionName(channel: Channel): string {
  return channel.name.toLowerCase();
}

export function hasRecords(kind: ChannelKind): boolean {
  return kind === 'change' || kind === 'pushTopic';
}

export function pubsubCarries(channel: Channel): boolean {
  return channel.kind === 'platformEvent' || channel.kind === 'change';
}

/** How long Salesforce keeps the channel's events. */
export function retentionMsOf(channel: Channel): number {
  return (pubsubCarries(channel) ? 72 : 24) * hourMs;
}
