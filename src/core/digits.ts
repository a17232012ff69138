const lastThree = Array.from({ length: 1000 }, (_, value) => String(value).padStart(3, '0'));

/**
 * `String(whole)` for a safe integer that counts up. V8 caches each number that it turns into text, in its old
 * generation, which is slow and costs memory when none repeats. The leading digits do repeat.
 */
export function digitsOf(whole: number): string {
  if (whole < 1000) return String(whole);
  const last = whole % 1000;
  return String((whole - last) / 1000) + lastThree[last]!;
}
