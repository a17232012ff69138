const suffixLetters = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ012345';
const idPattern = /^[a-z\d]{15}(?:[a-z0-5]{3})?$/i;

/** Each letter of the suffix says which of five characters are capitals. */
function suffixOf(id: string): string {
  let suffix = '';
  for (let start = 0; start < 15; start += 5) {
    let bits = 0;
    for (let bit = 0; bit < 5; bit++) if (id[start + bit]! >= 'A' && id[start + bit]! <= 'Z') bits += 1 << bit;
    suffix += suffixLetters[bits]!;
  }
  return suffix;
}

/** The 18-character form in which Salesforce gives an id, from either form. Undefined for text that is no id. */
export function longId(text: string): string | undefined {
  if (!idPattern.test(text)) return undefined;
  const [short, given] = [text.slice(0, 15), text.slice(15).toUpperCase()];
  const suffix = suffixOf(short);
  if (given === '' || given === suffix) return short + suffix;
  // A spreadsheet or database has changed the letter case, which the suffix restores.
  const isCapital = (at: number): boolean => (suffixLetters.indexOf(given[Math.floor(at / 5)]!) & (1 << (at % 5))) > 0;
  const restored = [...short]
    .map((letter, at) => (isCapital(at) ? letter.toUpperCase() : letter.toLowerCase()))
    .join('');
  return suffixOf(restored) === given ? restored + given : undefined;
}
