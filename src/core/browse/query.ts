/** Reads a filter, and says what matches it. */
import { SettingError } from '../faults.js';
import type { Message } from '../message.js';
import type { Receipt } from '../output/publisher.js';
import { parseTime } from '../time.js';
import { standings, type Standing } from './api.js';
import { detail, detailsOf, isObject } from './content.js';

const filterFields = ['nodeId', 'outcome', 'from', 'to', 'text', 'recordId', 'ids', 'upTo'];
const longestText = 1000;
const mostIds = 1000;
const recordIdShape = /^[a-z\d]{15}([a-z\d]{3})?$/i;
/** A shorter text, such as an order number, would be found by chance in the ids and dates of many events. */
const shortestPartOfId = 8;
const noIds = { salesforce: '', boomi: '', _msgid: '', _delivery: '' };

/** What is searched besides an event's own message. */
export interface Besides {
  errors: string[];
  receipts: Receipt[];
  copies: Message[];
}

const nothing: Besides = { errors: [], receipts: [], copies: [] };

/** For each stream or consumer, the number before which to look. */
export type Cursor = Record<string, number>;

/** Where one row is: an entry of a stream, or else an attempt, whose id may be used again after a restart. */
export interface Address {
  store: string;
  /** Empty for all. */
  consumer: string;
  stream: string;
  number: number;
  time?: number | undefined;
}

export function idOf({ store, consumer, stream, number, time }: Address): string {
  return [store, consumer, stream, number, ...(stream ? [] : [time])].join('.');
}

export function addressOf(id: unknown): Address {
  const [, store, consumer, stream, number, time] =
    /^(\w+)\.(\w*)\.(\w*)\.(\d{1,15})(?:\.(\d+))?$/.exec(String(id)) ?? [];
  if (store === undefined) throw new SettingError(`"${String(id).slice(0, 60)}" is not the id of a row from a search.`);
  return { store, consumer: consumer!, stream: stream!, number: Number(number), time: Number(time) };
}

export function writeCursor(cursor: Cursor): string {
  return new URLSearchParams(Object.entries(cursor).map(([key, at]): [string, string] => [key, String(at)])).toString();
}

export function readCursor(given: unknown, label: string): Cursor | undefined {
  if (given === undefined || given === null) return undefined;
  if (typeof given !== 'string' || !/^([\w.]+=\d{1,15}(&|$))*$/.test(given))
    throw new SettingError(`${label} must be as an earlier answer gave it.`);
  return Object.fromEntries([...new URLSearchParams(given)].map(([key, at]) => [key, Number(at)]));
}

export class Query {
  readonly nodeId: string | undefined;
  readonly outcomes: readonly Standing[] | undefined;
  readonly namesOutcomes: boolean;
  readonly from: number | undefined;
  readonly to: number | undefined;
  readonly text: string | undefined;
  readonly recordId: string | undefined;
  readonly addresses: readonly Address[] | undefined;
  readonly upTo: Cursor | undefined;
  /** A field that is there, but empty, as when a flow has lost a value. */
  readonly emptyField: string | undefined;
  /** What the store looks for. It finds more than matches. */
  readonly texts: readonly string[] | undefined;
  readonly pattern: RegExp | undefined;
  private readonly recordPatterns: RegExp[] = [];

  /** Throws a SettingError. @param possible The outcomes that matter to the request, if not all do. */
  constructor(filter: unknown = {}, possible?: readonly Standing[]) {
    if (!isObject(filter) || Array.isArray(filter)) throw new SettingError('The filter must be an object.');
    const stranger = Object.keys(filter).find((name) => !filterFields.includes(name));
    if (stranger !== undefined)
      throw new SettingError(`A filter has no "${stranger}". Its fields are: ${filterFields.join(', ')}.`);
    this.emptyField = Object.keys(filter).find((name) => name !== 'upTo' && isEmpty(filter[name]));
    const read = <T>(name: string, reader: (value: unknown, label: string) => T): T | undefined =>
      isEmpty(filter[name]) ? undefined : reader(filter[name], `filter.${name}`);
    this.nodeId = read('nodeId', readText);
    const asked = read('outcome', (value) => listOf(value).map(readStanding));
    this.namesOutcomes = asked !== undefined;
    this.outcomes = possible?.filter((outcome) => asked?.includes(outcome) ?? true) ?? asked;
    this.from = read('from', parseTime);
    this.to = read('to', parseTime);
    this.text = read('text', readText)?.replace(/^"([^"]+)"$/, '$1');
    this.recordId = read('recordId', readRecordId);
    this.addresses = read('ids', (value) => listOf(value).map(addressOf));
    this.upTo = readCursor(filter.upTo, 'filter.upTo');
    if (this.addresses && this.addresses.length > mostIds) throw new SettingError(`A filter takes ${mostIds} ids.`);

    const { text, recordId } = this;
    this.texts = recordId ? [recordId.slice(0, 15)] : text === undefined ? undefined : spellingsOf(text);
    this.pattern = text === undefined ? undefined : new RegExp([text, inJson(text)].map(literally).join('|'), 'iu');
    // Ids of 15 characters differ by their letter case alone. The three more of a long id spell that case.
    if (recordId?.length === 15) this.recordPatterns = [new RegExp(recordId)];
    else if (recordId) this.recordPatterns = [new RegExp(recordId, 'i'), new RegExp(`${recordId.slice(0, 15)}\\b`)];
  }

  /** The record that is asked for, also where its id is typed as the text. */
  get namedRecord(): string | undefined {
    return [this.recordId, this.text].find((id) => id !== undefined && recordIdShape.test(id));
  }

  allows(outcome: Standing): boolean {
    return this.outcomes?.includes(outcome) ?? true;
  }

  isInTime(time: number): boolean {
    return time >= (this.from ?? -Infinity) && time <= (this.to ?? Infinity);
  }

  matches(message: Message | undefined, besides: Besides = nothing): boolean {
    return !this.texts || (this.isOfRecord(message, besides) && this.hasText(message, besides));
  }

  private isOfRecord(message: Message | undefined, besides: Besides): boolean {
    if (!this.recordId) return true;
    const text = detail(message, 'recordId') ?? JSON.stringify([message, besides]);
    return this.recordPatterns.some((pattern) => pattern.test(text));
  }

  private hasText(message: Message | undefined, besides: Besides): boolean {
    const { pattern, text = '' } = this;
    if (!pattern) return true;
    if (!pattern.test(JSON.stringify(besides === nothing ? message : [message, Object.values(besides)]) ?? ''))
      return false;
    if (text.length >= shortestPartOfId) return true;
    const messages = [message ?? {}, ...besides.copies];
    const withoutIds = messages.map((each) => Object.values({ ...each, ...noIds }));
    const ids = [...messages.map(detailsOf), ...besides.receipts].flatMap((each) => Object.values(each).flat());
    return (
      pattern.test(JSON.stringify([withoutIds, besides.errors])) ||
      ids.some((id) => !isObject(id) && String(id).toLowerCase() === text.toLowerCase())
    );
  }
}

function isEmpty(value: unknown): boolean {
  if (typeof value === 'string') return value.trim() === '';
  return Array.isArray(value) ? value.length === 0 : value === undefined || value === null;
}

function listOf(value: unknown): unknown[] {
  if (typeof value === 'string') return value.split(/[\s,]+/).filter(Boolean);
  return Array.isArray(value) ? value : [value];
}

function readText(value: unknown, label: string): string {
  const text = typeof value === 'string' || typeof value === 'number' ? String(value).trim() : undefined;
  if (text !== undefined && text.length <= longestText) return text;
  throw new SettingError(`${label} must be a text of at most ${longestText} characters.`);
}

function readRecordId(value: unknown, label: string): string {
  const id = readText(value, label);
  if (recordIdShape.test(id)) return id;
  throw new SettingError(`${label} is "${id.slice(0, 60)}", but a record id has 15 or 18 letters and digits.`);
}

function readStanding(value: unknown): Standing {
  const name = String(value).trim().toLowerCase();
  const standing = standings.find((each) => each === name);
  if (standing) return standing;
  throw new SettingError(`filter.outcome is "${name.slice(0, 60)}", but must be one of: ${standings.join(', ')}.`);
}

function inJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

function literally(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** The databases know the two cases of A to Z only, so for other letters the usual spellings are each looked for. */
function spellingsOf(text: string): string[] {
  const lower = text.toLowerCase();
  const capitalised = [/^\p{L}/u, /(?<!\p{L})\p{L}/gu].map((first) => lower.replace(first, (c) => c.toUpperCase()));
  const spellings = [text, lower, text.toUpperCase(), ...capitalised].flatMap((each) => [inJson(each), each]);
  const storable = spellings.filter((each) => !each.includes('\0'));
  return [...new Set(storable.map((each) => each.replace(/[A-Z]/g, (letter) => letter.toLowerCase())))];
}
