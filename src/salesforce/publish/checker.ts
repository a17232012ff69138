import { backoffMs } from '../../core/backoff.js';
import { ConnectionFault, ContentFault } from '../../core/faults.js';
import type { Description } from '../rest/describe.js';
import type { Org } from '../org.js';
import { RestFault } from '../rest/rest-fault.js';
import { Definition, type Row } from './definition.js';
import type { GivenEvent } from './payload.js';

export interface Checked {
  definition: Definition;
  /** One for each event. */
  results: (Row | ContentFault)[];
}

/** The faults that a change in Salesforce can cure. */
const curable = /^(INVALID_FIELD|INVALID_TYPE|REQUIRED_FIELD_MISSING|STRING_TOO_LONG|NUMBER_OUTSIDE_VALID_RANGE)$/;
/** This many different faults each get the definition read again at once. Repeats, and more kinds, back off. */
const promptRereads = 5;

export function mayNotPublish(eventName: string): ConnectionFault {
  const message = `The Salesforce user may not publish ${eventName}. Grant Create on it, in a permission set.`;
  return new ConnectionFault(message, { code: 'INSUFFICIENT_ACCESS', pace: 'slow' });
}

/** Checks events of one type. Before it refuses one, it makes sure that the definition has not changed meanwhile. */
export class Checker {
  private current: { description: Description; definition: Definition; readAt: number } | undefined;
  private readonly confirmed = new Set<string>();
  private vainRereads = 0;
  private distrusted = false;

  constructor(
    private readonly org: Org,
    private readonly name: string,
  ) {}

  async check(events: readonly GivenEvent[], signal: AbortSignal): Promise<Checked> {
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

  private async checkAgainst(events: readonly GivenEvent[], fresh: boolean, signal: AbortSignal): Promise<Checked> {
    const readAt = performance.now();
    let description = await this.describe(fresh, signal);
    if (!isEvent(description)) throw notAnEvent(this.name);
    // A right that has just been granted must not wait for the cached refusal to expire.
    if (description.createable === false && !fresh) description = await this.describe(true, signal);
    if (description.createable === false) throw mayNotPublish(description.name);
    if (description !== this.current?.description) {
      // What comes from the org's cache was read at an unknown time.
      this.current = { description, definition: new Definition(description), readAt: fresh ? readAt : -Infinity };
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
        `Salesforce has no Platform Event ${this.name}. Check the name (a custom one ends in __e), that the user has Read and Create on it, ` +
          `and that the org has API version ${this.org.settings.apiVersion}.`,
        error,
      );
    }
  }
}

/** REST publishes an event by the call that creates a record, so `/event/Order` must not reach the object Order. */
function isEvent({ name, queryable, fields }: Description): boolean {
  return /__e$/i.test(name) || (!queryable && fields.some((field) => field.name === 'ReplayId'));
}

function notAnEvent(name: string): ConnectionFault {
  const message = `${name} is an object, not a Platform Event. Did you mean /event/${name}__e?`;
  return new ConnectionFault(message, { code: 'NOT_AN_EVENT', pace: 'slow' });
}

function isCurable(result: Row | ContentFault): result is ContentFault {
  return result instanceof ContentFault && curable.test(result.code);
}

function doubtsIn({ results }: Checked): Set<string> {
  return new Set(results.filter(isCurable).map(({ code, field }) => `${code} ${field}`));
}
