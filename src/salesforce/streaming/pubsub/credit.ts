/** Salesforce holds no more credit than this, and silently drops the excess. */
const mostAtServer = 100;
/** What may be on its way at one time, and what may wait to be handed over. */
export const mostBytes = 4 * 1024 * 1024;
const largestEventBytes = 1024 * 1024;
/** After a pause this long no request is still on its way, so the server's own count is the whole truth. */
const quietMs = 1000;

/** What one stream learns that the next should start with. */
export class CreditEstimate {
  /** Assumes the worst until events show otherwise. */
  eventBytes = largestEventBytes;
  /** False once Salesforce has complained of too much credit. */
  mayAskAhead = true;
}

/**
 * Decides how many events to ask for. One request at a time gets at most 100 events per round trip. So while the server
 * spends all credit at once, more requests are sent ahead, as far as the room goes.
 */
export class Credit {
  /** True while the server had no credit at its last response, and none has been asked for since. */
  starved = true;
  /** Asked for and not received. */
  private expected = 0;
  /** Whether the server may have dropped an excess, which leaves `expected` too high. */
  private inDoubt = false;
  private catchingUp = false;
  private askedAt = 0;

  constructor(private readonly estimate: CreditEstimate) {}

  /** Notes a response with `count` events in `bytes`, which left `pending` credit at the server. */
  received(count: number, bytes: number, pending: number): void {
    const quiet = performance.now() - this.askedAt > quietMs;
    if (quiet) this.inDoubt = false;
    this.expected = quiet ? pending : Math.max(pending, this.expected - count);
    this.starved = pending <= 0;
    this.catchingUp = this.starved && count > 0;
    if (count > 0) this.estimate.eventBytes = Math.max(bytes / count, this.estimate.eventBytes / 8);
  }

  /** How many to ask for now, which it counts as asked for; 0 if no request is due. */
  take(room: number, throttled = false): number {
    const { eventBytes, mayAskAhead } = this.estimate;
    const wanted = Math.min(room, Math.max(1, Math.floor(mostBytes / eventBytes)));
    const oneRequest = Math.min(wanted, mostAtServer);
    if (oneRequest <= 0) return 0;
    let count = Math.min(
      oneRequest,
      (this.catchingUp && mayAskAhead && !throttled ? wanted : oneRequest) - this.expected,
    );
    // A server without credit sends nothing that could correct the estimate, so it always gets some.
    if (this.starved) count = this.inDoubt ? oneRequest : Math.max(count, 1);
    else if (count < oneRequest / 2) return 0;
    this.starved = false;
    this.expected += count;
    this.inDoubt ||= this.expected > mostAtServer;
    this.askedAt = performance.now();
    return count;
  }
}
