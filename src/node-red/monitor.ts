import type { Node, NodeStatus } from 'node-red';
import type { Health } from '../core/health.js';

/** A running source or output, as the sidebar and the dialogs reach it. */
export interface Monitored {
  readonly node: Node;
  /** The channel, topic or path. */
  readonly subject: string;
  health(): Health;
  /** Sources only: does what a message with `msg.action` asks. Rejects with a message for the user. */
  readonly act?: (request: Record<string, unknown>) => Promise<void>;
}

const running = new Map<string, Monitored>();

export function monitoredNodes(): ReadonlyMap<string, Monitored> {
  return running;
}

const looks: Record<Health['level'], NodeStatus> = {
  ok: { fill: 'green', shape: 'dot' },
  waiting: { fill: 'yellow', shape: 'ring' },
  failing: { fill: 'red', shape: 'ring' },
  idle: { fill: 'grey', shape: 'ring' },
};
const longestDetail = 90;

function statusText({ state, detail, total, inFlight }: Health): string {
  const shortDetail = detail && detail.length > longestDetail ? `${detail.slice(0, longestDetail - 1)}…` : detail;
  return [
    shortDetail ? `${state}: ${shortDetail}` : state,
    total > 0 && `${total} done`,
    inFlight > 0 && `${inFlight} in flight`,
  ]
    .filter(Boolean)
    .join(' · ');
}

/** Keeps a node's status in step with its health. Editors queue statuses without limit, so they are rationed. */
export class Monitor {
  private shownLevel: Health['level'] | undefined;
  private shownText = '';
  private cooling: NodeJS.Timeout | undefined;
  private stale = false;
  private stopped = false;

  constructor(
    private readonly monitored: Monitored,
    private readonly intervalMs: number,
  ) {
    running.set(monitored.node.id, monitored);
  }

  /** Cheap to call often. Only the end of a green status is shown ahead of the interval, so that green is never stale. */
  changed(level?: Health['level']): void {
    if (this.stopped) return;
    this.stale = true;
    if (!this.cooling || (this.shownLevel === 'ok' && level !== undefined && level !== 'ok')) this.show();
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.cooling);
    if (running.get(this.monitored.node.id) === this.monitored) running.delete(this.monitored.node.id);
    this.monitored.node.status({});
  }

  private show(): void {
    this.stale = false;
    clearTimeout(this.cooling);
    this.cooling = setTimeout(() => {
      this.cooling = undefined;
      if (this.stale) this.show();
    }, this.intervalMs);
    const health = this.monitored.health();
    const text = statusText(health);
    if (health.level === this.shownLevel && text === this.shownText) return;
    this.shownLevel = health.level;
    this.shownText = text;
    this.monitored.node.status({ ...looks[health.level], text });
  }
}
