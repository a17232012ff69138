/** Reads the describe of an object or platform event, as a real org gives it. */
import { isObject } from '../server/exchange.js';
import { withSystemFields } from './catalogue.js';
import { Definition, simpleTypes, type Field, type Value } from './definition.js';

type Described = Record<string, unknown> & { name: string; type: string };

export interface Defined {
  name: string;
  isEvent: boolean;
  keyPrefix: string | undefined;
  fields: Field[];
}

const apiName = /^[a-z]\w{0,79}$/i;
const mostFields = 2000;
const otherTypes = new Map<unknown, Field['type']>([
  ['combobox', 'picklist'],
  ['long', 'double'],
  ['personname', 'personName'],
  ['switchablepersonname', 'switchableName'],
]);

function isDescribed(field: unknown): field is Described {
  return (
    isObject(field) && typeof field.name === 'string' && apiName.test(field.name) && typeof field.type === 'string'
  );
}

/** Undefined for a compound that the simulator knows only by its parts. */
function typeOf({ name, type, length, extraTypeInfo }: Described): Field['type'] | undefined {
  if (type === 'address') return name.endsWith('Address') ? type : undefined;
  if (type === 'location') return name.endsWith('__c') ? type : undefined;
  if (type === 'textarea' && Number(length) > simpleTypes.textarea.length) return 'longtext';
  const known = Object.hasOwn(simpleTypes, type) ? (type as Field['type']) : 'string';
  return otherTypes.get(name === 'Name' ? extraTypeInfo : type) ?? known;
}

function fieldOf(described: Described): Field[] {
  const { name, label, nillable, createable, updateable, defaultedOnCreate, referenceTo, defaultValue } = described;
  const type = typeOf(described);
  if (!type) return [];
  const size = (key: string): number | undefined => (Number(described[key]) > 0 ? Number(described[key]) : undefined);
  const readOnly = createable === false && updateable !== true;
  const picked = [described.picklistValues].flat().find((each) => isObject(each) && each.defaultValue === true);
  const given = defaultValue ?? (picked as { value?: unknown } | undefined)?.value;
  const parents = [referenceTo].flat().filter((each) => typeof each === 'string');
  const field: Field = {
    name,
    type,
    label: typeof label === 'string' ? label : undefined,
    length: size('length'),
    precision: size('precision'),
    scale: size('scale'),
    required: nillable === false && !defaultedOnCreate && !readOnly && type !== 'boolean',
    defaultValue: ['string', 'number', 'boolean'].includes(typeof given) ? (given as Value) : undefined,
    readOnly,
    createOnly: !readOnly && updateable === false,
    queryOnly: described.calculated === true,
    externalId: described.externalId === true || described.idLookup === true,
    unique: described.unique === true,
    caseSensitive: described.caseSensitive === true,
    referenceTo: parents.includes('User') ? 'User' : parents[0],
  };
  return [field];
}

/** Also takes the output of `sf sobject describe --json`, which has the describe under `result`. */
export function readDescribe(given: Record<string, unknown>): Defined {
  const { name, fields, keyPrefix, queryable } = isObject(given.result) ? given.result : given;
  if (typeof name !== 'string' || !apiName.test(name) || !Array.isArray(fields) || !fields.every(isDescribed)) {
    throw new Error('msg.payload must be a describe: a name, and a list of fields, each with a name and a type.');
  }
  if (fields.length > mostFields) throw new Error(`${name} has more than ${mostFields} fields.`);
  if (fields.some((field) => field.name === 'ChangeEventHeader')) {
    throw new Error(`${name} is a change event. Give the describe of its object.`);
  }
  const isEvent = name.endsWith('__e') || (queryable === false && fields.some((field) => field.name === 'ReplayId'));
  const kind = isEvent ? 'event' : 'object';
  const all = fields.flatMap(fieldOf);
  // System fields and the parts of compounds are made by the simulator.
  const { columns } = new Definition(name, kind, '', withSystemFields(kind, all));
  const made = [...withSystemFields(kind, []), ...columns.filter(({ compound }) => compound)].map((each) => each.name);
  const taken = new Set(['ReplayId', 'EventUuid', ...made]);
  return {
    name,
    isEvent,
    keyPrefix: typeof keyPrefix === 'string' && /^[a-z\d]{3}$/i.test(keyPrefix) ? keyPrefix : undefined,
    fields: all.filter((field) => !taken.has(field.name) && taken.add(field.name)),
  };
}
