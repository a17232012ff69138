import { backoffMs } from '../../core/backoff.js';
import { asConnectionFault, ConnectionFault } from '../../core/faults.js';
import type { Timings } from '../../core/timings.js';
import { refusedTokenHint, type LogIn, type Session } from './session.js';

/** This many new tokens in a row may be refused before further logins are spaced out. */
const freeRenewals = 2;

/** Counted apart, since REST can go on accepting a kind of token that the event services refuse. */
export type Service = 'rest' | 'events';

/** The one session that all nodes of an org share. Salesforce locks a user out after too many logins. */
export class Sessions {
  private current: Session | undefined;
  private replaced: Session | undefined;
  private pending: Promise<Session> | undefined;
  private loggedInAt = 0;
  private readonly refusals: Record<Service, number> = { rest: 0, events: 0 };
  private failures = 0;
  private failure: { fault: ConnectionFault; until: number } | undefined;

  constructor(
    private readonly logIn: LogIn,
    private readonly timings: Timings,
  ) {}

  get(): Promise<Session> {
    if (this.current) return Promise.resolve(this.current);
    if (this.failure && performance.now() < this.failure.until) return Promise.reject(this.failure.fault);
    return (this.pending ??= this.attempt().finally(() => (this.pending = undefined)));
  }

  renew(rejected: Session, service: Service): Promise<Session> {
    if (this.current?.accessToken !== rejected.accessToken) return this.get();
    const age = performance.now() - this.loggedInAt;
    if (age > 2 * this.timings.retryLongestMs) this.refusals[service] = 0;
    const excess = this.refusals[service] - freeRenewals + 1;
    if (excess > 0 && age < backoffMs(excess, { pace: 'soon' }, this.timings)) {
      const message = `Salesforce refuses the tokens that it has just issued. ${refusedTokenHint(rejected)}`;
      return Promise.reject(new ConnectionFault(message, { code: 'TOKEN_REFUSED', pace: 'soon' }));
    }
    this.refusals[service]++;
    this.replaced = this.current;
    this.current = undefined;
    return this.get();
  }

  /** A stream can stay up for weeks on one token, while its refresh token expires for lack of use. Never rejects. */
  async renewIfOlder(ageMs: number): Promise<void> {
    await this.get()
      .then((session) => (Date.now() - session.issuedAt > ageMs ? this.renew(session, 'rest') : session))
      .catch(() => undefined);
  }

  accepted(session: Session, service: Service): void {
    if (session === this.current) this.refusals[service] = 0;
  }

  /** Resolves when no login is under way. */
  async idle(): Promise<void> {
    await this.pending?.catch(() => undefined);
  }

  private async attempt(): Promise<Session> {
    try {
      this.current = await this.logIn(this.replaced);
      this.loggedInAt = performance.now();
      this.failures = 0;
      this.failure = undefined;
      return this.current;
    } catch (error) {
      const fault = asConnectionFault(error);
      // Half of a caller's own back-off, so that one who has waited properly never gets the old answer again.
      this.failure = { fault, until: performance.now() + backoffMs(++this.failures, fault, this.timings) / 2 };
      throw fault;
    }
  }
}
