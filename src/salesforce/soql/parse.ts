/**
 * SOQL's grammar, with errors in plain words. The parser is 190 kB and slow to load, so import this file on first use.
 * It has no Node imports: the editor fetches it as a bundle of its own.
 */
import { parseQuery, type Query, type Subquery, type WhereClause } from '@jetstreamapp/soql-parser-js';
import { messageOf, SettingError } from '../../core/faults.js';
import { quoteProblem, withoutText } from './quotes.js';

export type { Query };

/** Salesforce's own limit. */
const longestQuery = 100_000;
const listOperators = ['IN', 'NOT IN', 'INCLUDES', 'EXCLUDES'];

/** Throws a SettingError that says what to change. Whether the objects and fields exist is for the org to say. */
export function parseSoql(query: string): Query {
  if (query.trim() === '') refuse('The query is empty. Write one such as SELECT Id, Name FROM Account.');
  if (query.length > longestQuery)
    refuse(`The query has ${query.length} characters; Salesforce allows ${longestQuery}.`);
  const problem = quoteProblem(query) ?? escapeProblem(query);
  if (problem) refuse(problem);
  let parsed: Query;
  try {
    parsed = parseQuery(withTimesAsText(query));
  } catch (error) {
    refuse(inPlainWords(error));
  }
  // The parser drops such a word without a trace.
  const leading = /(?:\bWHERE|\()\s*\b(AND|OR)\b/i.exec(withoutText(query))?.[1];
  if (leading) refuse(`A condition is missing before ${leading}.`);
  checkQuery(parsed);
  return parsed;
}

/** Undefined for a query that is well formed. */
export function soqlProblem(query: string): string | undefined {
  try {
    parseSoql(query);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

function refuse(problem: string): never {
  throw new SettingError(problem);
}

function escapeProblem(query: string): string | undefined {
  const unknown = query.match(/\\./gs)?.find((escape) => !/[nrtbfu"'\\_%]/i.test(escape.slice(1)));
  return unknown && `SOQL has no ${unknown}. Write a backslash in a text value twice.`;
}

/** The parser does not know the values of Time fields, such as 10:30:00.000Z. */
function withTimesAsText(query: string): string {
  const syntax = withoutText(query);
  return query.replace(/(?<![\w:])\d\d:\d\d:\d\d(?:\.\d+)?Z?/g, (time, at: number) =>
    syntax[at] === '_' ? time : `'${time}'`,
  );
}

/** The parser's errors have only a message, which lists every token that it would have taken. */
function inPlainWords(error: unknown): string {
  if (error instanceof RangeError) return 'The query has too many conditions or brackets.';
  const message = messageOf(error);
  const stray = /unexpected character: ->(.+?)<-/s.exec(message)?.[1];
  if (stray === "'") return 'A text value cannot span lines. Write \\n for a line break.';
  const found = stray ?? /but found(?::| -->) '?(.*?)'?(?: <--)?$/s.exec(message)?.[1]?.slice(0, 60);
  if (found === undefined) return 'The query is not valid SOQL.';
  if (message.includes('--> SELECT <--')) return 'The query must start with SELECT.';
  if (/--> R_?Paren <--/i.test(message) && found === '') return 'A bracket in the query is not closed.';
  if (found === '') return 'The query ends too soon. Finish its last part, or remove it.';
  if (found === '*') return 'SOQL has no *. List the fields.';
  if (found === '&' || found === '|') return 'Join conditions with AND or OR.';
  if (/^IS$/i.test(found)) return 'SOQL has no IS. Write = null or != null.';
  if (message.includes('[StringIdentifier]\nbut found')) {
    if (found === '=') return 'Compare with a single =.';
    if (found === '(') return "A list holds values with commas between them, and text in single quotes: ('a', 'b').";
    if (/^\w+$/.test(found) && !/^(AND|OR)$/i.test(found)) return `Put text values in single quotes: '${found}'.`;
    return `A value is missing before "${found}".`;
  }
  return `The query cannot have "${found}" at that place.`;
}

/** The parser takes some queries that Salesforce refuses. */
function checkQuery({ fields = [], where, groupBy }: Query | Subquery): void {
  for (const field of fields) {
    if (field.type === 'FieldSubquery') checkQuery(field.subquery);
    else if ((field.type === 'Field' || field.type === 'FieldRelationship') && 'alias' in field && !groupBy) {
      refuse(`A comma is missing before ${field.alias}.`);
    }
  }
  if (where) checkConditions(where);
}

/** The parser gives conditions as one chain, with a count of the brackets that open before and close after each. */
function checkConditions(where: WhereClause): void {
  /** For each open bracket, the word that joins the conditions in it. */
  const joins: (string | undefined)[] = [undefined];
  for (let link: WhereClause | undefined = where; link; link = 'right' in link ? link.right : undefined) {
    const { left } = link;
    const join = 'operator' in link ? link.operator : undefined;
    for (let count = left?.openParen ?? 0; count > 0; count--) joins.push(undefined);
    if (!left || !('operator' in left)) continue;
    if ('valueQuery' in left) checkQuery(left.valueQuery);
    else if (Array.isArray(left.value) !== listOperators.includes(left.operator.toUpperCase())) {
      refuse(
        "IN, INCLUDES and EXCLUDES take a list in brackets, such as ('a', 'b'). Other comparisons take one value.",
      );
    }
    joins.length -= left.closeParen ?? 0;
    if (!('right' in link)) return;
    if (join !== 'AND' && join !== 'OR') refuse('AND or OR is missing between two conditions.');
    if ((joins[joins.length - 1] ??= join) !== join)
      refuse('Put brackets around conditions where AND and OR are mixed.');
  }
}
