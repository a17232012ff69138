import type { Attempt } from './attempt.js';

/** The attempts whose row is missing or out of date, oldest first. Every event passes through, so it is a linked list. */
export class Unsaved {
  private first: Attempt | undefined = undefined;
  private last: Attempt | undefined = undefined;

  get isEmpty(): boolean {
    return !this.first;
  }

  /** One that is in the list keeps its place and its round. */
  add(attempt: Attempt, round: number): void {
    if (attempt.unsavedSince !== undefined) return;
    attempt.unsavedSince = round;
    attempt.previous = this.last;
    if (this.last) this.last.next = attempt;
    else this.first = attempt;
    this.last = attempt;
  }

  delete(attempt: Attempt): void {
    const { previous, next, unsavedSince } = attempt;
    if (unsavedSince === undefined) return;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    attempt.previous = attempt.next = attempt.unsavedSince = undefined;
  }

  /** Only the attempt at hand may be deleted meanwhile. */
  *[Symbol.iterator](): Generator<Attempt> {
    for (let attempt = this.first, next; attempt; attempt = next) {
      next = attempt.next;
      yield attempt;
    }
  }
}
