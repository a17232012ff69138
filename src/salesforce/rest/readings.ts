/** Remembers what was read from the org, by key. Callers share one request, and a failure is not kept. */
export class Readings<T> {
  private readonly known = new Map<string, { value: Promise<T>; askedAt: number }>();

  get(key: string, maxAgeMs: number, read: () => Promise<T>): Promise<T> {
    const known = this.known.get(key);
    if (known && performance.now() - known.askedAt < maxAgeMs) return known.value;
    const entry = { value: read(), askedAt: performance.now() };
    this.known.set(key, entry);
    entry.value.catch(() => this.known.get(key) === entry && this.known.delete(key));
    return entry.value;
  }

  ageMs(key: string): number {
    return performance.now() - (this.known.get(key)?.askedAt ?? performance.now());
  }
}
