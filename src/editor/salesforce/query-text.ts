/** Reads and changes the object and the field list of a query as it is being typed, and leaves the rest alone. */
import { withoutText } from '../../salesforce/soql/quotes.js';

/** Blanks text values and what is in brackets, keeping every offset. */
function outerSyntax(query: string): string {
  let depth = 0;
  return withoutText(query).replace(/./gs, (character) => {
    if (character === '(') depth++;
    const kept = depth > 0 ? '_' : character;
    if (character === ')') depth--;
    return kept;
  });
}

function spansOf(query: string): { fields: [number, number]; object: [number, number] } | undefined {
  const [, fields, object] = /^\s*SELECT\s(.*?)\sFROM\s+(\w+)/dis.exec(outerSyntax(query))?.indices ?? [];
  return fields && object && { fields, object };
}

export function partOf(query: string, part: 'fields' | 'object'): string {
  const span = spansOf(query)?.[part];
  return span ? query.slice(...span).trim() : '';
}

export function withPart(query: string, part: 'fields' | 'object', value: string): string {
  const span = spansOf(query)?.[part];
  if (!span) return part === 'object' ? `SELECT Id FROM ${value}` : query;
  return query.slice(0, span[0]) + (value || 'Id') + query.slice(span[1]);
}

/** A function or a sub-query stays whole. */
export function selectedIn(list: string): string[] {
  return [...outerSyntax(list).matchAll(/[^,]+/g)]
    .map(({ 0: item, index }) => list.slice(index, index + item.length).trim())
    .filter(Boolean);
}
