/** A number holds any 15 digits, so only longer runs need a look. Spelt out, they are found ten times as fast. */
const longNumbers = new RegExp(`${'[\\d.]'.repeat(16)}+(?:[eE][+-]?\\d+)?`, 'g');
const jsonNumber = /^(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const beforeValue = /^[\s:,[]?$/;
const afterValue = /\s*(?:[,}\]]|$)/y;
const decimal = /^[+-]?(\d*)\.?(\d*)(?:e([+-]?\d+))?$/i;
const mostZeros = 400;

/**
 * JSON.parse, except that a value which a number cannot hold, such as a 19-digit id or an 18-digit amount, becomes its
 * digits as text, without an exponent.
 */
export function parseExactly(json: string): unknown {
  const isInString = stringFinder(json);
  let quoted = '';
  let copied = 0;
  for (const { 0: token, index } of json.matchAll(longNumbers)) {
    if (isInString(index) || !jsonNumber.test(token) || staysNumber(token)) continue;
    const sign = json[index - 1] === '-' ? '-' : '';
    const start = index - sign.length;
    afterValue.lastIndex = index + token.length;
    if (!beforeValue.test(json.charAt(start - 1)) || !afterValue.test(json)) continue;
    quoted += `${json.slice(copied, start)}"${sign}${withoutExponent(token)}"`;
    copied = index + token.length;
  }
  return JSON.parse(quoted + json.slice(copied));
}

/** Past the safe range, every integer is text, so that one field of ids does not have two types. */
function staysNumber(token: string): boolean {
  return /^\d+$/.test(token) ? Number.isSafeInteger(Number(token)) : numberHolds(token);
}

/** Whether a decimal such as `12.50` or `1.25E1` prints as the same value after it has been a number. */
export function numberHolds(text: string): boolean {
  const number = Number(text);
  if (!Number.isFinite(number)) return false;
  const [given, held] = [partsOf(text), partsOf(String(number))];
  return given.digits === held.digits && (given.point === held.point || given.digits === '');
}

/** `digits` has no zero at either end, and the decimal point stands after `point` of them. */
function partsOf(text: string): { digits: string; point: number } {
  const [, whole = '', fraction = '', exponent = '0'] = decimal.exec(text) ?? [];
  const all = whole + fraction;
  const first = Math.max(0, all.search(/[1-9]/));
  let end = all.length;
  while (all[end - 1] === '0') end--;
  return { digits: all.slice(first, end), point: whole.length + Number(exponent) - first };
}

function withoutExponent(token: string): string {
  if (!/e/i.test(token)) return token;
  const { digits, point } = partsOf(token);
  if (Math.abs(point) > mostZeros) return token;
  if (point <= 0) return `0.${'0'.repeat(-point)}${digits}`;
  return point < digits.length ? `${digits.slice(0, point)}.${digits.slice(point)}` : digits.padEnd(point, '0');
}

/** Tells whether a place is inside a string. Places must be asked for in rising order. */
function stringFinder(json: string): (at: number) => boolean {
  let inside = false;
  let quote = json.indexOf('"');
  return (at) => {
    for (; quote >= 0 && quote < at; quote = json.indexOf('"', quote + 1)) {
      let backslashes = 0;
      while (json[quote - 1 - backslashes] === '\\') backslashes++;
      if (backslashes % 2 === 0) inside = !inside;
    }
    return inside;
  };
}
