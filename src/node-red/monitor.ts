import type { Node, NodeStatus } from 'node-red';
import type { Delays, Health } from '../core/health.js';
import type { Outbox } from '../core/output/outbox.js';
import type { Item } from '../core/output/publisher.js';
import type { Source } from '../core/source/source.js';
import type { Store } from '../store/store.js';

/** A running source or output, as the sidebar and the dialogs reach it. */
export interface Monitored {
  readonly node: Node;
  /** The channel, topic or path. */
  readonly subject: string;
  health(): Health;
  /** More of its health, which a status does not need. */
  readonly delays?: () => Promise<Delays>;
  /** `id` is that of its `event-store`, or empty for the journal in the user directory. */
  readonly journal?: { id: string; store: Store };
  /** Outputs only. */
  readonly outbox?: Outbox<Item>;
  /** Sources only. */
  readonly source?: Source;
  /** Does what a button in the sidebar, or a source's `msg.action`, asks. Rejects with a message for the user. */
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
/** A longer status runs into that of the next node on the canvas. */
const longestText = 30;

const joined = (...parts: (string | false)[]): string => parts.filter(Boolean).join(' · ');
const count = (number: number): string =>
  number < 10_000 ? String(number) : number < 1e7 ? `${Math.floor(number / 1e3)}k` : `${Math.floor(number / 1e6)}M`;

/** The most that fits. A cause never does, and is left to the sidebar. */
function shortText({ level, state, detail, total, inFlight }: Health): string {
  const done = total > 0 && `${count(total)} done`;
  const unfinished = inFlight > 0 && `${count(inFlight)} in flight`;
  const choices =
    level === 'ok' && detail
      ? [joined(`${state}: ${detail}`, done), joined(detail, done), detail, joined(state, done)]
      : [joined(state, detail ? 'see sidebar' : (level !== 'ok' && unfinished) || done)];
  return choices.find((text) => text.length <= longestText) ?? state;
}

function fullText({ state, detail, total, inFlight }: Health): string {
  return joined(
    detail ? `${state}: ${detail}` : state,
    total > 0 && `${total} done`,
    inFlight > 0 && `${inFlight} in flight`,
  );
}

/** The editor shows `text`. Status nodes get `fullText` too, so that an alert can name the cause. */
export function statusOf(health: Health): NodeStatus & { fullText: string } {
  return { ...looks[health.level], text: shortText(health), fullText: fullText(health) };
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
    const status = statusOf(health);
    if (health.level === this.shownLevel && status.fullText === this.shownText) return;
    this.shownLevel = health.level;
    this.shownText = status.fullText;
    this.monitored.node.status(status);
  }
}
