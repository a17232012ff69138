/** In valid JSON, each match is a whole string or a whole number. */
const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const mayHoldLongInteger = /(?:^|[:,[])\s*-?\d{16}/;

/** JSON.parse, except that an integer too long for a number to hold, such as a 19-digit id, becomes its digits as text. */
export function parseExactly(json: string): unknown {
  const value: unknown = JSON.parse(json);
  if (!mayHoldLongInteger.test(json)) return value;
  return JSON.parse(json.replace(stringOrNumber, (token) => (losesDigits(token) ? `"${token}"` : token)));
}

function losesDigits(token: string): boolean {
  return /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token));
}
