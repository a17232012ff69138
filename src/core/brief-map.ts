const leastBetweenCopies = 4000;

/**
 * An insertion-ordered map for entries that last about as long as one event.
 *
 * A plain Map links each table that it has used up to the next. Once one of them is in V8's old generation, every entry
 * that passes through gets there too, with its whole message. Copying the map now and then breaks that chain.
 */
export class BriefMap<K, V extends object> {
  private map = new Map<K, V>();
  private untilCopy = leastBetweenCopies;
  /** The newest entry is kept apart, since it is often deleted before the next one comes. */
  private newestKey: K | undefined = undefined;
  private newest: V | undefined = undefined;

  get size(): number {
    return this.map.size + (this.newest ? 1 : 0);
  }

  get(key: K): V | undefined {
    if (key === this.newestKey) return this.newest;
    return this.map.size === 0 ? undefined : this.map.get(key);
  }

  /** The key must not be in the map. */
  add(key: K, value: V): void {
    this.fileNewest();
    this.newestKey = key;
    this.newest = value;
  }

  /** The entry keeps its place in the order. */
  replace(key: K, value: V): void {
    if (key === this.newestKey) this.newest = value;
    else this.map.set(key, value);
  }

  delete(key: K): void {
    if (key === this.newestKey) this.newestKey = this.newest = undefined;
    else this.map.delete(key);
  }

  /** Oldest first. Entries that are added meanwhile may be left out. */
  *values(): Generator<V> {
    this.fileNewest();
    const { map } = this;
    for (const [key, value] of map) if (map === this.map || this.get(key) === value) yield value;
  }

  private fileNewest(): void {
    if (!this.newest) return;
    if (--this.untilCopy === 0) {
      this.map = new Map(this.map);
      this.untilCopy = Math.max(leastBetweenCopies, 8 * this.map.size);
    }
    this.map.set(this.newestKey as K, this.newest);
    this.newestKey = this.newest = undefined;
  }
}
