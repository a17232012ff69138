import type { Timings } from '../timings.js';
import type { Attempt } from './attempt.js';
import type { Sender } from './sender.js';
import type { Window } from './window.js';

/** The oldest attempt that is in the flow and takes a place in the window. */
export function oldestInFlow(window: Window): Attempt | undefined {
  for (const attempt of window.saver.attempts()) {
    if (attempt.outcome === 'working' || attempt.outcome === 'retrying') return attempt;
  }
  return undefined;
}

/** Notices a window that has stood still for long enough to matter, and finds out why. A failure is not a stall. */
export class StallWatch {
  reason: string | undefined;
  private deployingSince: number | undefined;
  private readonly timer: NodeJS.Timeout;

  /** @param window Undefined while it is meant to stand still. */
  constructor(
    window: () => Window | undefined,
    private readonly sender: Sender,
    private readonly timings: Timings,
    onChange: () => void,
  ) {
    this.timer = setInterval(
      () => {
        const watched = window();
        const reason = this.stuckDeploy() ?? (watched && (sender.overload() ?? this.stuckEvent(watched)));
        if (reason === this.reason) return;
        this.reason = reason;
        onChange();
      },
      Math.max(100, timings.statusMs),
    );
  }

  stop(): void {
    clearInterval(this.timer);
  }

  /** A deploy with a missing node type stops the changed nodes and starts none. */
  private stuckDeploy(): string | undefined {
    this.deployingSince = this.sender.blocked() === 'deploying' ? (this.deployingSince ?? Date.now()) : undefined;
    return Date.now() - (this.deployingSince ?? Infinity) >= this.timings.stalledMs
      ? 'The flows have not started since the last deploy; see the log.'
      : undefined;
  }

  private stuckEvent(window: Window): string | undefined {
    const { timings } = this;
    const { load, maxInFlight } = window;
    const stillMs = Date.now() - load.movedAt;
    const patienceMs = load.isFull || load.counts.waiting > 0 ? timings.statusMs : timings.holdMs;
    const attempt = load.failing.size > 0 || stillMs < patienceMs ? undefined : oldestInFlow(window);
    if (!attempt) return undefined;
    const holder = this.sender.holderOf(attempt);
    if (holder?.waitsFor !== undefined && holder.waitsFor > maxInFlight && load.isFull) {
      return `${holder.label} waits for ${holder.waitsFor} messages, but maxInFlight lets only ${maxInFlight} into the flow. Raise maxInFlight.`;
    }
    if (stillMs < timings.stalledMs) return undefined;
    return holder
      ? `${holder.label} is holding the oldest event.`
      : 'The oldest event has not reached an event-ack node.';
  }
}
