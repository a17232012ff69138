/** The part of SOQL that needs no sub-queries or aggregates. */
import { ApiError } from './api-error.js';

export interface Literal {
  /** Without quotes and escapes. */
  text: string;
  quoted: boolean;
}

export type Condition =
  | { operator: 'AND' | 'OR' | 'NOT'; operands: Condition[] }
  | { operator: '=' | '!=' | '<' | '<=' | '>' | '>=' | 'LIKE' | 'IN' | 'NOT IN'; field: string; literals: Literal[] };

export interface Query {
  /** Names as written, or `COUNT()` alone. */
  select: string[];
  object: string;
  where?: Condition;
  order: { field: string; descending: boolean }[];
  limit?: number;
  offset?: number;
}

const deepestNesting = 100;
const escapes: Record<string, string> = { n: '\n', r: '\r', t: '\t', b: '\b', f: '\f', "'": "'", '"': '"', '\\': '\\' };

export function malformed(message: string): ApiError {
  return new ApiError('MALFORMED_QUERY', message);
}

class Parser {
  private readonly tokens: string[];
  private at = 0;

  constructor(text: string) {
    this.tokens = text.match(/'(?:[^'\\\n]|\\.)*'|[\w.:+-]+|[!<>]=|<>|\S/g) ?? [];
  }

  query(): Query {
    this.expect('SELECT');
    const select = this.list(() => this.selected());
    this.expect('FROM');
    const query: Query = { select, object: this.name(), order: [] };
    if (this.accept('WHERE')) query.where = this.condition(0);
    if (this.accept('ORDER')) {
      this.expect('BY');
      query.order = this.list(() => ({ field: this.name(), descending: !this.accept('ASC') && this.accept('DESC') }));
    }
    if (this.accept('LIMIT')) query.limit = Number(this.take(/^\d+$/));
    if (this.accept('OFFSET')) query.offset = Number(this.take(/^\d+$/));
    return query;
  }

  /** SOQL has no precedence: AND and OR mix only with parentheses. */
  condition(depth: number): Condition {
    const first = this.term(depth);
    const operator = (['AND', 'OR'] as const).find((word) => this.sees(word));
    if (!operator) return first;
    const operands = [first];
    while (this.accept(operator)) operands.push(this.term(depth));
    return { operator, operands };
  }

  whole<T>(parsed: T): T {
    if (this.at < this.tokens.length) throw this.unexpected();
    return parsed;
  }

  private term(depth: number): Condition {
    if (depth > deepestNesting) throw new ApiError('QUERY_TOO_COMPLICATED', 'Query is too complicated.');
    if (this.accept('NOT')) return { operator: 'NOT', operands: [this.term(depth + 1)] };
    if (this.sees('(')) return this.bracketed(() => this.condition(depth + 1));
    const field = this.name();
    const negated = this.accept('NOT');
    if (negated || this.sees('IN')) {
      this.expect('IN');
      const literals = this.bracketed(() => this.list(() => this.literal()));
      return { operator: negated ? 'NOT IN' : 'IN', field, literals };
    }
    const operator = this.take(/^(?:[!<>]?=|<>?|>|LIKE)$/i).toUpperCase();
    return { operator: (operator === '<>' ? '!=' : operator) as '=', field, literals: [this.literal()] };
  }

  private selected(): string {
    const name = this.name();
    if (!this.sees('(')) return name;
    if (name.toUpperCase() !== 'COUNT') throw this.unexpected();
    return this.bracketed(() => 'COUNT()');
  }

  private literal(): Literal {
    const token = this.take(/^(?:'.*'|[\w.:+-]+)$/s);
    if (!token.startsWith("'")) return { text: token, quoted: false };
    const text = token.slice(1, -1).replace(/\\(.)/g, (sequence, letter: string) => {
      if (letter === '%' || letter === '_') return sequence;
      if (!Object.hasOwn(escapes, letter)) throw malformed(`Invalid string literal: illegal sequence ${sequence}`);
      return escapes[letter]!;
    });
    return { text, quoted: true };
  }

  private name(): string {
    return this.take(/^(?!(?:SELECT|FROM|WHERE)$)[a-z][\w.]*$/i);
  }

  private list<T>(item: () => T): T[] {
    const items = [item()];
    while (this.accept(',')) items.push(item());
    return items;
  }

  private bracketed<T>(content: () => T): T {
    this.expect('(');
    const result = content();
    this.expect(')');
    return result;
  }

  private sees(word: string): boolean {
    return this.tokens[this.at]?.toUpperCase() === word;
  }

  private accept(word: string): boolean {
    return this.sees(word) && ++this.at > 0;
  }

  private expect(word: string): void {
    if (!this.accept(word)) throw this.unexpected();
  }

  private take(pattern: RegExp): string {
    if (!pattern.test(this.tokens[this.at] ?? '')) throw this.unexpected();
    return this.tokens[this.at++]!;
  }

  private unexpected(): ApiError {
    return malformed(`unexpected token: '${this.tokens[this.at] ?? '<EOF>'}'`);
  }
}

export function parseQuery(text: string): Query {
  const parser = new Parser(text);
  return parser.whole(parser.query());
}

export function parseCondition(text: string): Condition {
  const parser = new Parser(text);
  return parser.whole(parser.condition(0));
}

/** A condition and all that it is made of. */
export function partsOf(condition: Condition | undefined): Condition[] {
  if (!condition) return [];
  return 'operands' in condition ? [condition, ...condition.operands.flatMap(partsOf)] : [condition];
}

export function fieldsIn(condition: Condition | undefined): string[] {
  return partsOf(condition).flatMap((part) => ('field' in part ? [part.field] : []));
}
