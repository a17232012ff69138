import { SettingError } from '../../core/faults.js';
import { unquoted } from '../../core/pasted.js';
import { fieldName, namesIn, objectName } from '../../salesforce/records/names.js';
import { requestPath } from '../../salesforce/rest/request-path.js';
import { parseTemplate } from '../../salesforce/soql/template.js';
import { choice, flag, requiredText, text } from '../settings.js';
import { fixedDestination, outputProperties } from './common.js';
import type { Readers, Values } from './readers.js';

export const methods = ['GET', 'POST', 'PATCH', 'PUT', 'DELETE'] as const;

const messageProperty = /^[^\s.[\]]+(\.[^\s.[\]]+|\[(\d+|"[^"]+"|'[^']+')\])*$/;

function messagePath(given: string, label: string): string {
  const path = given.replace(/^msg\./, '');
  if (messageProperty.test(path)) return path;
  throw new SettingError(`${label} is "msg.${path}", which is not a message property.`);
}

/** Field names, given as a list or as text with commas between them. */
export function fieldList(value: unknown, label: string, throughParents: boolean): string[] {
  const typed = [value].flat().map((each) => text(each, label));
  return namesIn(typed.join()).map((name) => fieldName(name, throughParents));
}

const queryMode = ({ mode }: Values): 'soql' | 'lookup' => choice(mode, 'Mode', ['soql', 'lookup']);
const looksUp = (values: Values): boolean => queryMode(values) === 'lookup';

/** What the chosen mode does not use is empty. */
export const salesforceQueryProperties = {
  mode: queryMode,
  query: (values) => (looksUp(values) ? [] : parseTemplate(requiredText(values.query, 'The query'))),
  object: (values) => (looksUp(values) ? objectName(unquoted(requiredText(values.object, 'The object'))) : ''),
  fields: (values) => (looksUp(values) ? fieldList(values.fields, 'The list of fields', true) : []),
  keyField: (values) => (looksUp(values) ? fieldName(text(values.keyField, 'The key field') || 'Id', true) : ''),
  key: (values) => (looksUp(values) ? messagePath(requiredText(values.key, 'The key'), 'The key') : ''),
  target: ({ target }) => messagePath(text(target, 'The target') || 'payload', 'The target'),
  output: ({ output }) => choice(output, 'Output', ['list', 'first', 'each']),
  includeDeleted: ({ includeDeleted }) => flag(includeDeleted, 'Include deleted'),
} satisfies Readers;

const operation = (values: Values): 'upsert' | 'create' | 'update' | 'delete' =>
  choice(values.operation, 'Operation', ['upsert', 'create', 'update', 'delete']);

export const salesforceWriteProperties = {
  operation,
  object(values) {
    const name = fixedDestination(values.object, values.objectType, 'Object');
    return name && objectName(name);
  },
  /** Empty where records are named by their `Id`. */
  externalId(values) {
    const given = operation(values) === 'create' ? '' : unquoted(text(values.externalId, 'The external id'));
    return /^(id)?$/i.test(given) ? '' : fieldName(given, false);
  },
  ...outputProperties,
} satisfies Readers;

const pathType = (values: Values): 'str' | 'msg' | 'env' | 'jsonata' =>
  choice(values.pathType, 'Path type', ['str', 'msg', 'env', 'jsonata']);

export const salesforceRequestProperties = {
  /** `msg` takes it from `msg.method`. */
  method: ({ method }) => choice(method, 'Method', [...methods, 'msg']),
  pathType,
  path(values) {
    const [given, type] = [requiredText(values.path, 'The path'), pathType(values)];
    if (type === 'str') requestPath(given);
    return type === 'msg' ? messagePath(given, 'The path') : given;
  },
} satisfies Readers;
