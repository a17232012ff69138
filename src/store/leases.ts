import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { asConnectionFault, ConnectionFault } from '../core/faults.js';
import { sql, type Engine, type Statement } from './engine.js';

/** The holder stops this early in a lease, so that it has stopped before another can start. */
const trustedShare = 0.85;
const renewalsPerLease = 6;
const triesPerLease = 20;
/** A store that no other process can open needs no renewals. */
const withoutEndMs = 2 ** 45;

/** Grants the sole right to write one stream or consumer. Leases run by the database's clock. */
export class Leases {
  private readonly instance = randomUUID();
  /** The names that this process holds or is asking for. */
  private readonly busy = new Set<string>();

  constructor(
    private readonly engine: Engine,
    readonly leaseMs: number,
  ) {}

  /** Undefined while someone else holds it. One that this process has lost can be taken again at once. */
  async tryAcquire(name: string): Promise<Lease | undefined> {
    if (this.busy.has(name)) return undefined;
    this.busy.add(name);
    const { engine, instance } = this;
    const [holder, askedAt] = [randomUUID(), performance.now()];
    const lastsMs = engine.shared ? this.leaseMs : withoutEndMs;
    let lease: Lease | undefined;
    try {
      const granted = await engine.query(
        sql`INSERT INTO salesforce_boomi_leases AS l VALUES (${name}, ${instance}, ${holder}, NOW_MS + ${lastsMs})
          ON CONFLICT (name) DO UPDATE SET instance = excluded.instance, holder = excluded.holder, expires = excluded.expires
          WHERE l.expires <= NOW_MS OR l.instance = excluded.instance RETURNING name`,
      );
      const terms = { name, holder, lastsMs, askedAt, onRelease: () => this.busy.delete(name) };
      return (lease = granted.length > 0 ? new Lease(engine, terms) : undefined);
    } finally {
      if (!lease) this.busy.delete(name);
    }
  }

  /** Calls `onStandby` before each wait. */
  async acquire(name: string, signal: AbortSignal, onStandby: () => Promise<void> | void): Promise<Lease> {
    for (;;) {
      signal.throwIfAborted();
      const lease = await this.tryAcquire(name);
      if (lease) return lease;
      await onStandby();
      await this.beforeNextTry(signal);
    }
  }

  beforeNextTry(signal: AbortSignal): Promise<void> {
    return sleep(this.leaseMs / triesPerLease, undefined, { signal });
  }
}

/** A condition: somebody holds the lease that `name` gives. */
export function isLeased(name: Statement): Statement {
  return sql`EXISTS (SELECT 1 FROM salesforce_boomi_leases WHERE name = ${name} AND expires > NOW_MS)`;
}

interface Terms {
  name: string;
  holder: string;
  lastsMs: number;
  /** `performance.now()` from before the lease was asked for: the database counts from later than that. */
  askedAt: number;
  onRelease(): void;
}

/** Keeps an acquired lease alive, and says when it is or may be gone. */
export class Lease {
  private readonly losing = new AbortController();
  /** Aborted with a ConnectionFault. */
  readonly lost = this.losing.signal;
  private readonly ours: Statement;
  private expiry: NodeJS.Timeout | undefined;
  private renewal: NodeJS.Timeout | undefined;
  private trustedUntil = Infinity;
  private lastFailure: ConnectionFault | undefined;
  private releasing: Promise<void> | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly terms: Terms,
  ) {
    this.ours = sql`name = ${terms.name} AND holder = ${terms.holder}`;
    if (!engine.shared) return;
    this.extend(terms.askedAt);
    this.renewSoon();
  }

  /** A process that was frozen can find this true before its timers have fired. It never turns false again. */
  get lapsed(): boolean {
    return this.lost.aborted || performance.now() > this.trustedUntil;
  }

  /** One transaction, which changes nothing once the lease is another's. */
  async write(statements: readonly Statement[]): Promise<void> {
    if (this.lapsed) this.expire();
    this.lost.throwIfAborted();
    const fence = sql`UPDATE salesforce_boomi_leases SET holder = holder WHERE ${this.ours} RETURNING name`;
    if (await this.engine.transact(statements, fence)) return;
    this.withdrawn();
    this.lost.throwIfAborted();
  }

  /** Never rejects: if the database cannot be told, the lease runs out by itself. */
  release(): Promise<void> {
    this.stopTimers();
    return (this.releasing ??= this.engine
      .query(sql`DELETE FROM salesforce_boomi_leases WHERE ${this.ours}`)
      .catch(() => undefined)
      .then(() => this.terms.onRelease()));
  }

  private get over(): boolean {
    return this.releasing !== undefined || this.lost.aborted;
  }

  private extend(askedAt: number): void {
    this.trustedUntil = askedAt + this.terms.lastsMs * trustedShare;
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => this.expire(), this.trustedUntil - performance.now());
  }

  private renewSoon(): void {
    this.renewal = setTimeout(() => void this.renew(), this.terms.lastsMs / renewalsPerLease);
  }

  private async renew(): Promise<void> {
    const askedAt = performance.now();
    try {
      const renewed = await this.engine.query(
        sql`UPDATE salesforce_boomi_leases SET expires = NOW_MS + ${this.terms.lastsMs} WHERE ${this.ours} RETURNING name`,
      );
      if (renewed.length === 0 && !this.over) this.withdrawn();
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
    const message = `Another instance has taken over this node's place in ${this.engine.label}.`;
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
