import { describe, type Attempt } from './attempt.js';

const linesPerPeriod = 10;
const periodMs = 60_000;

/** Says which event has failed, since a node's own error does not. In an outage, all but a few lines are left out. */
export class FailureLog {
  private readonly periods = { failed: { start: 0, lines: 0 }, parked: { start: 0, lines: 0 } };

  constructor(private readonly write: (line: string, isWarning: boolean) => void) {}

  note(what: 'failed' | 'parked', attempt: Attempt): void {
    const period = this.periods[what];
    if (Date.now() - period.start >= periodMs) Object.assign(period, { start: Date.now(), lines: 0 });
    if (++period.lines > linesPerPeriod) return;
    const news = what === 'parked' ? `Parked ${describe(attempt)}` : `The flow has failed ${describe(attempt)}`;
    const rest = period.lines === linesPerPeriod ? ' For a minute, only the event browser names further events.' : '';
    this.write(`${news}. ${attempt.failure?.message ?? ''}${rest}`, what === 'parked');
  }
}
