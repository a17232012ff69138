/** A query in which `:payload.name` stands for a value of the message. The editor uses this file too. */
import { SettingError } from '../../core/faults.js';
import { quoteProblem, withoutText } from './quotes.js';

export interface Bind {
  /** Such as `payload.items[0].id`. */
  readonly path: string;
  /** `count` is the number of a LIMIT, an OFFSET or a date such as LAST_N_DAYS. */
  readonly kind: 'value' | 'list' | 'count';
  /** The field that the value is compared with, if it is a plain one. */
  readonly field: string | undefined;
  /** The object that is queried, and for a sub-query of children their relationship. */
  readonly from: readonly string[];
  /** The text that leads up to the value, such as `Id NOT IN `. An empty list replaces it. */
  readonly lead: string;
}

/** Query text and binds, in order. */
export type Template = readonly (string | Bind)[];

interface Token {
  text: string;
  start: number;
  end: number;
  scope: Scope;
}

/** One SELECT. It has a parent if it stands in the field list of another. */
interface Scope {
  object?: string;
  parent?: Scope;
}

const messagePath = /:\s*[\p{L}$][\p{L}\d_$]*(?:\.[\p{L}\d_$]+|\[\d+\])*/u;
const token = new RegExp(`${messagePath.source}|[\\w.+-]+(?::\\d[\\w.:+-]*)?|[!<>]=|<>|\\S`, 'gu');
const listOperator = /^(IN|INCLUDES|EXCLUDES)$/;
const operator = /^([!<>]?=|<>?|>|LIKE|IN|INCLUDES|EXCLUDES)$/;
const countedDate = /^(LAST_|NEXT_)?N_\w+$/;

/** Throws a SettingError that says what to change. The rest of the grammar is for the org to judge. */
export function parseTemplate(typed: string): Template {
  const query = typed
    .trim()
    .replace(/;$/, '')
    .replace(/^\[(.*)\]$/s, '$1')
    .trim();
  const problem = quoteProblem(query) ?? bindProblem(query);
  if (problem) throw new SettingError(problem);
  // Spaces that come with pasted text, such as non-breaking ones, are not spaces to Salesforce.
  const syntax = withoutText(query);
  const text = (start: number, end?: number): string =>
    query.slice(start, end).replace(/\s+/g, (space, at: number) => (syntax[start + at] === '_' ? space : ' '));

  const tokens = tokensOf(syntax);
  const parts: (string | Bind)[] = [];
  let copied = 0;
  tokens.forEach(({ text: word, start, end, scope }, at) => {
    if (word.length === 1 || !word.startsWith(':')) return;
    const { kind, field, first, last, lead } = placeOf(tokens, at);
    const path = query
      .slice(start + 1, end)
      .trim()
      .replace(/^msg\./, '');
    const from = [scope.parent?.object, scope.object].filter((name) => name !== undefined);
    parts.push(text(copied, tokens[first]!.start), { path, kind, field, from, lead });
    copied = tokens[last]!.end;
  });
  return [...parts, text(copied)];
}

export function bindsOf(template: Template): Bind[] {
  return template.filter((part) => typeof part !== 'string');
}

/** The query with any value in place of each bind, so that its grammar can be checked. */
export function withSampleValues(template: Template): string {
  const samples = { value: "'x'", list: "('x')", count: '1' };
  return template.map((part) => (typeof part === 'string' ? part : part.lead + samples[part.kind])).join('');
}

function bindProblem(query: string): string | undefined {
  const quoted = /'%?(:(?:msg|payload)\.[\w.]+|:payload)%?'/.exec(query)?.[1];
  if (quoted) return `Take the quotes away from ${quoted}. The node adds them where they are needed.`;
  const spliced = /\{\{+\s*([\w.]+)\s*\}\}/.exec(query)?.[1];
  return spliced && `Write :${spliced}, without quotes, to use a value of the message.`;
}

function tokensOf(syntax: string): Token[] {
  const scopes: Scope[] = [{}];
  const tokens: Token[] = [];
  for (const { 0: word, index } of syntax.matchAll(token)) {
    const [text, before, outer] = [word.toUpperCase(), tokens.at(-1)?.text, scopes.at(-1)!];
    if (text === '(') scopes.push(outer);
    else if (text === ')' && scopes.length > 1) scopes.pop();
    else if (text === 'SELECT' && before === '(') scopes.splice(-1, 1, outer.object ? {} : { parent: outer });
    else if (before === 'FROM') outer.object ??= word;
    tokens.push({ text, start: index, end: index + word.length, scope: scopes.at(-1)! });
  }
  return tokens;
}

/** What the bind at `at` is used for, and the first and last token that its value and `lead` replace. */
function placeOf(tokens: Token[], at: number): Pick<Bind, 'kind' | 'field' | 'lead'> & { first: number; last: number } {
  const word = (index: number): string => tokens[index]?.text ?? '';
  const alone = { field: undefined, first: at, last: at, lead: ' ' };
  const date = word(at - 1) === ':' ? at - 2 : at - 1;
  if (countedDate.test(word(date))) return { ...alone, kind: 'count', first: date, lead: `${word(date)}:` };
  if (/^(LIMIT|OFFSET)$/.test(word(at - 1))) return { ...alone, kind: 'count' };

  let before = at - 1;
  while (word(before) === ',') before -= 2;
  if (word(before) === '(') before--;
  if (!operator.test(word(before))) return { ...alone, kind: 'value' };
  const first = word(before - 1) === 'NOT' ? before - 2 : before - 1;
  const field = /^[A-Z]/.test(word(first)) ? word(first) : undefined;
  const isBracketed = before === at - 2 && word(at + 1) === ')';
  if (!listOperator.test(word(before)) || !(before === at - 1 || isBracketed))
    return { ...alone, kind: 'value', field };
  const lead = tokens.slice(first, before + 1).map(({ text }) => `${text} `);
  return { kind: 'list', field, first, last: isBracketed ? at + 1 : at, lead: lead.join('') };
}
