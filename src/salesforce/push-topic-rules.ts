/** Salesforce's rules for a PushTopic. No I/O and no Node imports, so the editor can check as the user types. */
import { quoteProblem, withoutText } from './soql/quotes.js';

export const notifyForFieldsOptions = ['Referenced', 'All', 'Select', 'Where'] as const;

export interface PushTopicDefinition {
  name: string;
  query: string;
  operations: { create: boolean; update: boolean; delete: boolean; undelete: boolean };
  notifyForFields: string;
}

export interface PushTopicProblem {
  field: keyof PushTopicDefinition;
  message: string;
}

export interface TopicQuery {
  fields: string[];
  object: string;
  /** The condition after WHERE, or ''. */
  where: string;
}

/** `soqlProblem`, which callers pass in so that its parser is loaded only where it is wanted. */
export type Grammar = (query: string) => string | undefined;

const longestName = 25;
const longestQuery = 1300;

/** Each is sought outside text values. */
const refusedSyntax: [RegExp, string][] = [
  [/\(\s*SELECT\b/i, 'A PushTopic query cannot have a sub-select.'],
  [/\b(?:AVG|COUNT|COUNT_DISTINCT|MAX|MIN|SUM)\s*\(/i, 'A PushTopic query cannot have an aggregate such as COUNT().'],
  [/\bGROUP\s+BY\b/i, 'A PushTopic query cannot have GROUP BY.'],
  [/\bORDER\s+BY\b/i, 'A PushTopic query cannot have ORDER BY.'],
  [/\bLIMIT\b/i, 'A PushTopic query cannot have LIMIT.'],
  [/\bOFFSET\b/i, 'A PushTopic query cannot have OFFSET.'],
  [/\bTYPEOF\b/i, 'A PushTopic query cannot have TYPEOF.'],
  [/\bNOT\b(?!\s+IN\b)/i, 'A PushTopic query cannot have NOT. Use != or NOT IN.'],
  [/\b[a-z]\w*\.[a-z]/i, 'A PushTopic query cannot have a field of a related record, such as Account.Name.'],
];

/** Undefined when it is not `SELECT fields FROM object [WHERE condition]`. */
export function parseTopicQuery(query: string): TopicQuery | undefined {
  const text = query.trim();
  const match = /^SELECT\s(.+?)\sFROM\s+(\w+)(?:\s+WHERE\b(.+))?$/is.exec(withoutText(text));
  if (!match) return undefined;
  const [, list = '', object = '', condition = ''] = match;
  const fields = list.split(',').map((field) => field.trim());
  if (!fields.every((field) => /^\w+$/.test(field))) return undefined;
  return { fields, object, where: text.slice(text.length - condition.length).trim() };
}

function nameProblems(name: string): string[] {
  if (name === '') return ['The PushTopic needs a name.'];
  if (name.length > longestName) return [`The name has ${name.length} characters; Salesforce allows ${longestName}.`];
  return /^\w+$/.test(name) ? [] : ['The name may hold only letters, digits and _.'];
}

function queryProblems(query: string, grammar: Grammar | undefined): string[] {
  if (query === '') return ['The PushTopic needs a query, such as SELECT Id, Name FROM Account.'];
  if (query.length > longestQuery) {
    return [`The query has ${query.length} characters; Salesforce allows ${longestQuery}.`];
  }
  const syntax = withoutText(query);
  const refused = refusedSyntax.filter(([pattern]) => pattern.test(syntax)).map(([, message]) => message);
  const quotes = quoteProblem(query);
  if (quotes || refused.length > 0) return quotes ? [quotes, ...refused] : refused;
  const parsed = parseTopicQuery(query);
  if (!parsed) return ['The query must read: SELECT Id, more fields FROM one object, and then WHERE if you like.'];
  if (!parsed.fields.some((field) => field.toLowerCase() === 'id')) return ['The query must select Id.'];
  const malformed = grammar?.(query);
  return malformed ? [malformed] : [];
}

function notifyProblems({ notifyForFields, query }: PushTopicDefinition): string[] {
  if (!notifyForFieldsOptions.some((option) => option === notifyForFields)) {
    return [`NotifyForFields is "${notifyForFields}", but must be one of: ${notifyForFieldsOptions.join(', ')}.`];
  }
  const parsed = query.length > longestQuery ? undefined : parseTopicQuery(query);
  if (notifyForFields === 'Where' && parsed?.where === '') return ['NotifyForFields "Where" needs a WHERE clause.'];
  if (notifyForFields === 'Select' && parsed?.fields.length === 1) {
    return ['NotifyForFields "Select" needs a selected field besides Id.'];
  }
  return [];
}

/** Empty when nothing is wrong that can be known without the org. Without `grammar`, the org judges the condition. */
export function pushTopicProblems(definition: PushTopicDefinition, grammar?: Grammar): PushTopicProblem[] {
  const found: [PushTopicProblem['field'], string[]][] = [
    ['name', nameProblems(definition.name.trim())],
    ['query', queryProblems(definition.query.trim(), grammar)],
    ['operations', Object.values(definition.operations).includes(true) ? [] : ['Choose at least one operation.']],
    ['notifyForFields', notifyProblems(definition)],
  ];
  return found.flatMap(([field, messages]) => messages.map((message) => ({ field, message })));
}
