export interface Linked<T> {
  previous: T | undefined;
  next: T | undefined;
}

/** A list whose items hold their own links, so that adding and removing one allocates nothing. An item is in one list at most. */
export class LinkedList<T extends Linked<T>> {
  private first: T | undefined = undefined;
  private last: T | undefined = undefined;

  get isEmpty(): boolean {
    return !this.first;
  }

  append(item: T): void {
    item.previous = this.last;
    if (this.last) this.last.next = item;
    else this.first = item;
    this.last = item;
  }

  /** The item must be in the list. */
  remove(item: T): void {
    const { previous, next } = item;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    item.previous = item.next = undefined;
  }

  /** The item at hand may be removed meanwhile. */
  *[Symbol.iterator](): Generator<T> {
    for (let item = this.first, next; item; item = next) {
      next = item.next;
      yield item;
    }
  }
}
