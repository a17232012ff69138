/** A replay id as people give it. The editor uses this file too, so it imports nothing from Node.js. */

/** -1 and -2 mean what they do on the wire. Undefined for what is no replay id. */
export function parseReplayId(value: unknown): 'latest' | 'earliest' | { afterShown: string } | undefined {
  const text = typeof value === 'string' ? value.trim() : Number.isSafeInteger(value) ? String(value) : '';
  if (text === '-1') return 'latest';
  if (text === '-2') return 'earliest';
  if (/^\d+$/.test(text)) return text.length <= 20 ? { afterShown: BigInt(text).toString() } : undefined;
  // This is how a Pub/Sub id of an unusual form is shown.
  return /^[A-Za-z\d+/]{10,200}={0,2}$/.test(text) && text.length % 4 === 0 ? { afterShown: text } : undefined;
}
