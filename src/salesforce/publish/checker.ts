import { backoffMs } from '../../core/backoff.js';
import { ConnectionFault, ContentFault } from '../../core/faults.js';
import type { Description } from '../rest/describe.js';
import type { Org } from '../org.js';
import { RestFault } from '../rest/rest-fault.js';
import type { GivenEvent } from './payload.js';

interface Rules<Given, Row> {
  check(given: Given): Row | ContentFault;
}

/** A type of event, or an object. */
export interface Subject<Definition> {
  /** Throws a ConnectionFault if nothing at all can be sent to what is described. */
  define(description: Description): Definition;
  /** What to say if the org has no such thing. The API version is added as the last thing to check. */
  notFound: string;
}

export interface Checked<Definition, Row> {
  definition: Definition;
  /** One for each event. */
  results: (Row | ContentFault)[];
}

/** The faults that a change in Salesforce can cure. */
const curable = /^(INVALID_FIELD.*|INVALID_TYPE|REQUIRED_FIELD_MISSING|STRING_TOO_LONG|NUMBER_OUTSIDE_VALID_RANGE)$/;
/** This many different faults each get the definition read again at once. Repeats, and more kinds, back off. */
const promptRereads = 5;

/** Checks events or records of one type. Before it refuses one, it makes sure that the definition has not changed. */
export class Checker<Given extends GivenEvent, Row, Definition extends Rules<Given, Row>> {
  private current: { description: Description; definition: Definition; readAt: number } | undefined;
  private readonly confirmed = new Set<string>();
  private vainRereads = 0;
  private distrusted = false;

  constructor(
    private readonly org: Org,
    private readonly name: string,
    private readonly subject: Subject<Definition>,
  ) {}

  async check(events: readonly Given[], signal: AbortSignal): Promise<Checked<Definition, Row>> {
    const first = await this.checkAgainst(events, this.distrusted, signal);
    this.distrusted = false;
    const doubts = doubtsIn(first);
    if (doubts.size === 0) return first;
    const { readAt } = this.current!;
    const arrivedSince = first.results.some((result, index) => isCurable(result) && events[index]!.arrived > readAt);
    const checked =
      arrivedSince && this.isRereadDue(doubts, readAt) ? await this.checkAgainst(events, true, signal) : first;
    const left = doubtsIn(checked);
    if (checked !== first) this.vainRereads = left.size < doubts.size ? 0 : this.vainRereads + 1;
    for (const doubt of left) if (this.confirmed.size < promptRereads) this.confirmed.add(doubt);
    return checked;
  }

  /** Has the next check read the definition again. */
  distrust(): void {
    this.distrusted = true;
  }

  private isRereadDue(doubts: ReadonlySet<string>, readAt: number): boolean {
    if (this.confirmed.size < promptRereads && [...doubts].some((doubt) => !this.confirmed.has(doubt))) return true;
    return performance.now() - readAt >= backoffMs(this.vainRereads + 1, { pace: 'soon' }, this.org.timings);
  }

  private async checkAgainst(
    events: readonly Given[],
    fresh: boolean,
    signal: AbortSignal,
  ): Promise<Checked<Definition, Row>> {
    const readAt = performance.now();
    const description = await this.describe(fresh, signal);
    if (description !== this.current?.description) {
      try {
        // What comes from the org's cache was read at an unknown time.
        this.current = {
          description,
          definition: this.subject.define(description),
          readAt: fresh ? readAt : -Infinity,
        };
      } catch (error) {
        if (fresh) throw error;
        // A right that has just been granted must not wait for the cached refusal to expire.
        return this.checkAgainst(events, true, signal);
      }
    }
    const { definition } = this.current;
    return { definition, results: events.map((event) => definition.check(event)) };
  }

  private async describe(fresh: boolean, signal: AbortSignal): Promise<Description> {
    try {
      return await this.org.describe(this.name, { fresh, signal });
    } catch (error) {
      if (!(error instanceof RestFault) || error.code !== 'NOT_FOUND') throw error;
      throw new ConnectionFault(
        `${this.subject.notFound} and that the org has API version ${this.org.settings.apiVersion}.`,
        error,
      );
    }
  }
}

function isCurable(result: unknown): result is ContentFault {
  return result instanceof ContentFault && curable.test(result.code);
}

function doubtsIn({ results }: Checked<unknown, unknown>): Set<string> {
  return new Set(results.filter(isCurable).map(({ code, field }) => `${code} ${field}`));
}
