import type { Publishable } from './tracked.js';

interface Publication {
  outputId: string;
  item: Publishable;
  result: unknown;
}

/** What the outputs have published for one event, so that sending the event again does not publish it again. */
export class Publications {
  private published: Publication[] | undefined;
  /** What earlier tries published and this try has not met yet: results by content, by output. */
  private unmet: Map<string, Map<string, unknown[]>> | undefined;

  /** @param later Those of the record's next event. */
  constructor(private readonly later: () => Iterable<Publications>) {}

  startRepeat(): void {
    this.unmet = new Map();
    for (const { outputId, item, result } of this.published ?? []) {
      const { content } = item;
      const byContent = this.unmet.get(outputId) ?? new Map<string, unknown[]>();
      const results = byContent.get(content) ?? [];
      results.push(result);
      this.unmet.set(outputId, byContent.set(content, results));
    }
  }

  recall(outputId: string, item: Publishable): unknown {
    if (!this.unmet) return undefined;
    const result = this.unmet.get(outputId)?.get(item.content)?.shift();
    // This is about to be published after newer states of its record, so those must follow it once more.
    if (result === undefined) for (const later of this.later()) if (later.forget(outputId)) break;
    return result;
  }

  remember(outputId: string, item: Publishable, result: unknown): void {
    // Nearly every event has one, and a push would reserve room for seventeen.
    if (this.published) this.published.push({ outputId, item, result });
    else this.published = [{ outputId, item, result }];
  }

  private forget(outputId: string): boolean {
    if (!this.published) return false;
    const before = this.published.length;
    this.published = this.published.filter((publication) => publication.outputId !== outputId);
    return this.published.length < before;
  }
}
