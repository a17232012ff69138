/** Text values in a SOQL query. This needs no parser, so it costs nothing to import. */

/** Blanks what is inside text values, keeping every offset. Of one that is not closed, the opening quote stays. */
export function withoutText(query: string): string {
  return query.replace(/'(?:\\.|[^'\\])*(')?/gs, (value, closed) => (closed ? '' : "'").padEnd(value.length, '_'));
}

export function quoteProblem(query: string): string | undefined {
  const syntax = withoutText(query);
  if (/[‘’“”]/.test(syntax)) return "The query has curly quotes. Put text values in straight single quotes: 'Closed'.";
  if (syntax.includes('"')) return "Put text values in single quotes, not double ones: 'Closed'.";
  return syntax.includes("'") ? 'A text value in the query lacks its closing quote.' : undefined;
}
