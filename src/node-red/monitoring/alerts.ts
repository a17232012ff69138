import type { Timings } from '../../core/timings.js';
import type { AlertType, Finding, Findings } from './findings.js';

/** `topic` and `payload` are what an e-mail or chat node takes. */
export interface AlertMessage {
  topic: string;
  payload: string;
  alert: Pick<Finding, 'type' | 'nodeId' | 'allocation'> & { state: 'open' | 'cleared'; since: string };
}

interface Watched {
  /** Once it is open, as it was sent. */
  finding: Finding;
  since: number;
  /** Set once it is open. */
  sentAt?: number;
  lastFound: number;
}

const keyOf = ({ type, nodeId, allocation = '' }: Finding): string => `${type} ${nodeId} ${allocation}`;

/** Turns a series of findings into one message when a trouble has lasted, and one when it is over. */
export class Alerts {
  private readonly watched = new Map<string, Watched>();

  constructor(private readonly timings: Pick<Timings, 'alertClearMs' | 'alertAgainMs'>) {}

  get open(): AlertType[] {
    return [...this.watched.values()].flatMap(({ finding, sentAt }) => (sentAt === undefined ? [] : finding.type));
  }

  get isHealthy(): boolean {
    return !this.open.some((type) => type === 'failing' || type === 'lagging');
  }

  update({ found, unknown }: Findings, now: number): AlertMessage[] {
    const messages: AlertMessage[] = [];
    const keys = new Set(found.map(keyOf));
    for (const [key, watched] of this.watched) {
      const { finding, sentAt } = watched;
      const isUnknown = ({ type, nodeId = finding.nodeId }: Findings['unknown'][number]): boolean =>
        type === finding.type && nodeId === finding.nodeId;
      if (keys.has(key) || (sentAt !== undefined && unknown.some(isUnknown))) watched.lastFound = now;
      else if (sentAt === undefined) this.watched.delete(key);
      else if (now - watched.lastFound >= this.timings.alertClearMs) {
        this.watched.delete(key);
        messages.push(messageOf(watched, 'cleared'));
      }
    }
    for (const finding of found) {
      const watched = this.watched.get(keyOf(finding)) ?? { finding, since: now, lastFound: now };
      this.watched.set(keyOf(finding), watched);
      if (!this.isNews(finding, watched, now)) continue;
      messages.push(messageOf(Object.assign(watched, { finding, sentAt: now }), 'open'));
    }
    return messages;
  }

  private isNews(finding: Finding, { finding: sent, since, sentAt }: Watched, now: number): boolean {
    if (sentAt !== undefined)
      return (finding.count ?? 0) > (sent.count ?? 0) && now - sentAt >= this.timings.alertAgainMs;
    // A failure explains its node's lag, and the backlog has until that alert clears to be finished.
    const isExplained = finding.type === 'lagging' && this.watched.has(keyOf({ ...finding, type: 'failing' }));
    return !isExplained && now - since >= finding.patienceMs;
  }
}

function messageOf({ finding, since }: Watched, state: 'open' | 'cleared'): AlertMessage {
  const { type, nodeId, allocation, title, text } = finding;
  const alert = { type, state, nodeId, ...(allocation && { allocation }), since: new Date(since).toISOString() };
  if (state === 'open') return { topic: title, payload: `${title}. ${text}`, alert };
  return {
    topic: `Cleared: ${title}`,
    payload: `Cleared: ${title}. That began at ${alert.since}, and is over.`,
    alert,
  };
}
