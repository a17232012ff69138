/**
 * An insertion-ordered map for entries that live about as long as one event.
 *
 * A plain Map links each table that it outgrows to the next. Once one of them is in V8's old generation, every entry
 * that passes through is promoted too, which doubled the memory and tripled the collector's work. Copying the map now
 * and then breaks that chain. The newest entry is kept apart, since most are deleted before the next is set.
 */
export class ChurnMap<K, V> {
  private map = new Map<K, V>();
  private untilCopy = leastBetweenCopies;
  private newestKey: K | undefined = undefined;
  private newestValue: V | undefined = undefined;

  get size(): number {
    return this.map.size + (this.newestValue === undefined ? 0 : 1);
  }

  get(key: K): V | undefined {
    if (key === this.newestKey) return this.newestValue;
    return this.map.size === 0 ? undefined : this.map.get(key);
  }

  /** The key must not be in the map. */
  add(key: K, value: V): void {
    this.settle();
    this.newestKey = key;
    this.newestValue = value;
  }

  delete(key: K): void {
    if (key === this.newestKey) this.newestKey = this.newestValue = undefined;
    else this.map.delete(key);
  }

  /** Oldest first. Entries may be deleted meanwhile, but none added. */
  values(): Iterable<V> {
    this.settle();
    return this.map.values();
  }

  private settle(): void {
    if (this.newestValue === undefined) return;
    if (--this.untilCopy === 0) {
      this.map = new Map(this.map);
      this.untilCopy = Math.max(leastBetweenCopies, 8 * this.map.size);
    }
    this.map.set(this.newestKey as K, this.newestValue);
    this.newestKey = this.newestValue = undefined;
  }
}

const leastBetweenCopies = 4000;
