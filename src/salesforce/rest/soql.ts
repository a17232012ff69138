const escapes: Record<string, string> = { '\n': 'n', '\r': 'r', '\t': 't', '\b': 'b', '\f': 'f' };

/** A SOQL string literal, quotes included, in which `value` stays text whatever it holds. */
export function soqlText(value: string): string {
  return `'${value.replace(/[\\'"\n\r\t\b\f]/g, (character) => `\\${escapes[character] ?? character}`)}'`;
}
