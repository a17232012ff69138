import { sql, type Engine, type Statement } from './engine.js';

/** The characters that events have most of, the commonest first. */
const common = '0e"ta1noicrd:,s2-lhgpumy345f6789 ';
const shortestTail = 5;

/** A condition: the column has one of the texts, whatever the case of the letters A to Z. */
export function contains({ shared }: Engine, column: Statement, texts: readonly string[]): Statement {
  const has = (text: string): Statement => {
    const lower = text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
    // ILIKE is many times slower, and so is SQLite's LIKE where it is built with ICU.
    return shared ? sql`strpos(lower(${column} COLLATE "C"), ${lower}) > 0` : hasInSqlite(column, [...lower]);
  };
  return anyOf(texts.map(has));
}

/** GLOB jumps from one place of its first character to the next, so the part from a rare one on is looked for first. */
function hasInSqlite(column: Statement, characters: string[]): Statement {
  const rarity = characters
    .slice(0, Math.max(1, characters.length - shortestTail + 1))
    .map((each) => (common.includes(each) ? common.indexOf(each) : common.length));
  const start = rarity.indexOf(Math.max(...rarity));
  const whole = globs(column, characters);
  return start === 0 ? whole : sql`(${globs(column, characters.slice(start))} AND ${whole})`;
}

/** A pattern that began with a set, such as `[aA]`, could not jump. */
function globs(column: Statement, [first, ...rest]: string[]): Statement {
  const literal = (text: string): string => text.replace(/[*?[]/g, '[$&]');
  const anyCase = literal(rest.join('')).replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);
  const firsts = /[a-z]/.test(first!) ? [first!, first!.toUpperCase()] : [literal(first!)];
  return anyOf(firsts.map((each) => sql`${column} GLOB ${`*${each}${anyCase}*`}`));
}

function anyOf(conditions: Statement[]): Statement {
  return sql`(${conditions.reduce((any, next) => sql`${any} OR ${next}`)})`;
}
