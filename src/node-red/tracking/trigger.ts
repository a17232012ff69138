import type { Hold } from './hold.js';
import type { FlowMessage, RuntimeNode } from './internals.js';
import type { Shelf } from './shelf.js';

interface TriggerWait {
  ms: number;
  /** Trigger keeps one message per topic. */
  topic: unknown;
  /** Whether a message that comes during the wait replaces the one before, or is dropped. */
  newestWins: boolean;
}

/** Lets Trigger's own timer fire first. */
const slackMs = 50;

/** Trigger calls `done` when it starts its timer, so its holds go by the clock. */
export class TriggerTimers {
  /** The message that it will send for each topic. */
  private readonly timed = new Map<unknown, FlowMessage>();

  constructor(
    private readonly node: RuntimeNode,
    private readonly shelf: Shelf,
  ) {}

  /** Returns whether it will still send this message. */
  start(hold: Hold): boolean {
    const wait = triggerWait(this.node, hold.msg);
    if (!wait) return false;
    const rivalMsg = this.timed.get(wait.topic);
    const rival = rivalMsg && this.shelf.get(rivalMsg);
    if (rival && rival !== hold && Date.now() < (rival.since ?? 0) + wait.ms) {
      if (!wait.newestWins) return false;
      this.shelf.drop(rival);
    }
    this.timed.set(wait.topic, hold.msg);
    hold.lapseAfter(wait.ms + slackMs);
    hold.since = Date.now();
    return true;
  }

  forgetEnded(): void {
    for (const [topic, msg] of this.timed) if (!this.shelf.get(msg)) this.timed.delete(topic);
  }
}

/** How long Trigger may keep a message before sending it; undefined if it sends nothing later, or only repeats. */
function triggerWait(node: RuntimeNode, msg: FlowMessage): TriggerWait | undefined {
  const ms = node.overrideDelay && Number.isFinite(Number(msg.delay)) ? Number(msg.delay) : Number(node.duration);
  if (node.op2type === 'nul' || node.loop === true || !(ms > 0)) return undefined;
  const path = node.bytopic === 'all' ? [] : String(node.topic).split('.');
  const topic = path.reduce<unknown>((value, name) => (value as Record<string, unknown> | undefined)?.[name], msg);
  return {
    ms,
    // A path that cannot be followed here counts as a topic of its own, which at worst holds a message for too long.
    topic: path.length === 0 ? '' : (topic ?? msg),
    newestWins: node.op2type === 'payl' || String(node.extend) === 'true',
  };
}
