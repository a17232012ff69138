/** Tells from JSON's text about how much memory it takes once it is parsed, which can be a thousand times its length. */

/** An object or a list; one of its elements; a field name, the first time. */
const [containerBytes, elementBytes, nameBytes] = [64, 16, 160];
/** A field that is named by a small number makes its object as large as a list of that length. */
const [placeBytes, mostPlaces] = [12, 1024];
/** An envelope's payload is JSON inside text, so names and brackets count wherever they stand. */
const fieldNames = /(\{\s*\\*)?"([^"\\]*)\\*"\s*:/g;

export function parsedSize(json: Buffer): number {
  const text = json.toString('latin1');
  let bytes = json.length + containerBytes * (count(text, '{') + count(text, '[')) + elementBytes * count(text, ',');
  const names = new Set<string>();
  let lastPlace = 0;
  for (const { 1: opensObject, 2: name = '' } of text.matchAll(fieldNames)) {
    if (opensObject) lastPlace = 0;
    const place = /^\d+$/.test(name) ? Number(name) : undefined;
    if (place === undefined) {
      names.add(name);
    } else {
      const gap = place > lastPlace ? place - lastPlace : place;
      bytes += gap > mostPlaces ? nameBytes : placeBytes * gap;
      lastPlace = place;
    }
  }
  return bytes + nameBytes * names.size;
}

function count(text: string, character: string): number {
  let found = 0;
  for (let at = text.indexOf(character); at >= 0; at = text.indexOf(character, at + 1)) found++;
  return found;
}
