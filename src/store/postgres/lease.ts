import { asConnectionFault, ConnectionFault } from '../../core/faults.js';
import type { Position } from '../../core/source/feed.js';
import type { PositionRow } from './position-row.js';

/** The holder stops this early in a lease, so that it has stopped before another can start. */
const trustedShare = 0.85;
const renewalsPerLease = 6;

/** Keeps an acquired lease alive, and says when it is or may be gone. */
export class Lease {
  private readonly losing = new AbortController();
  readonly lost = this.losing.signal;
  private expiry: NodeJS.Timeout | undefined;
  private renewal: NodeJS.Timeout | undefined;
  private trustedUntil = 0;
  private lastFailure: ConnectionFault | undefined;
  private released = false;

  /** `askedAt` is `performance.now()` from before the lease was asked for: the database counts from later than that. */
  constructor(
    private readonly row: PositionRow,
    readonly id: string,
    private readonly leaseMs: number,
    askedAt: number,
  ) {
    this.extend(askedAt);
    this.renewSoon();
  }

  /** A process that was frozen can find this true before its timers have fired. It never turns false again. */
  get lapsed(): boolean {
    return performance.now() > this.trustedUntil;
  }

  async save(position: Position | undefined): Promise<void> {
    if (this.lapsed) this.expire();
    this.lost.throwIfAborted();
    if (!(await this.row.save(this.id, position))) this.withdrawn();
    this.lost.throwIfAborted();
  }

  /** If the database cannot be told, the lease runs out by itself. */
  async release(): Promise<void> {
    this.released = true;
    this.stopTimers();
    await this.row.release(this.id).catch(() => undefined);
  }

  private get over(): boolean {
    return this.released || this.lost.aborted;
  }

  private extend(askedAt: number): void {
    this.trustedUntil = askedAt + this.leaseMs * trustedShare;
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => this.expire(), this.trustedUntil - performance.now());
  }

  private renewSoon(): void {
    this.renewal = setTimeout(() => void this.renew(), this.leaseMs / renewalsPerLease);
  }

  private async renew(): Promise<void> {
    const askedAt = performance.now();
    try {
      if (!(await this.row.renew(this.id))) this.withdrawn();
      this.lastFailure = undefined;
      if (this.lapsed && !this.over) this.expire();
      if (!this.over) this.extend(askedAt);
    } catch (error) {
      this.lastFailure = asConnectionFault(error);
    }
    if (!this.over) this.renewSoon();
  }

  private expire(): void {
    const message = 'The lease in PostgreSQL was not renewed in time: the database or this instance stalled.';
    this.lose(this.lastFailure ?? new ConnectionFault(message, { code: 'LEASE_LOST', pace: 'soon' }));
  }

  private withdrawn(): void {
    const message = "Another instance has taken over this source's position in PostgreSQL.";
    this.lose(new ConnectionFault(message, { code: 'LEASE_LOST', pace: 'now' }));
  }

  private lose(fault: ConnectionFault): void {
    this.stopTimers();
    this.losing.abort(fault);
  }

  private stopTimers(): void {
    clearTimeout(this.expiry);
    clearTimeout(this.renewal);
  }
}
