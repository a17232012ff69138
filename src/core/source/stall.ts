import type { Position } from './feed.js';
import type { Window, WindowOptions } from './window.js';

type StallOptions = Pick<WindowOptions, 'maxInFlight' | 'timings' | 'courier'>;

/** Notices a window that has stood still for long enough to matter, and finds out why. A failure is not a stall. */
export class StallWatch<P extends Position> {
  reason: string | undefined;
  private deployingSince: number | undefined;
  private readonly timer: NodeJS.Timeout;

  /** @param window Undefined while it is meant to stand still. */
  constructor(
    window: () => Window<P> | undefined,
    private readonly options: StallOptions,
    onChange: () => void,
  ) {
    this.timer = setInterval(
      () => {
        const watched = window();
        const reason = this.stuckDeploy() ?? (watched && this.stuckEvent(watched));
        if (reason === this.reason) return;
        this.reason = reason;
        onChange();
      },
      Math.max(100, options.timings.statusMs),
    );
  }

  stop(): void {
    clearInterval(this.timer);
  }

  /** A deploy with a missing node type stops the changed nodes and starts none. */
  private stuckDeploy(): string | undefined {
    const { courier, timings } = this.options;
    this.deployingSince = courier.blocked() === 'deploying' ? (this.deployingSince ?? Date.now()) : undefined;
    return Date.now() - (this.deployingSince ?? Infinity) >= timings.stalledMs
      ? 'The flows have not started since the last deploy; see the log.'
      : undefined;
  }

  private stuckEvent(window: Window<P>): string | undefined {
    const { maxInFlight, timings } = this.options;
    const { first, waiting } = window.backlog;
    const stillMs = Date.now() - window.movedAt;
    const patienceMs = window.full || waiting > 0 ? timings.statusMs : timings.holdMs;
    const journey = window.failure || stillMs < patienceMs ? undefined : (window.obstacle() ?? first)?.journey;
    if (!journey) return undefined;
    const holder = journey.holder();
    if (holder?.waitsFor !== undefined && holder.waitsFor > maxInFlight && window.full) {
      return `${holder.label} waits for ${holder.waitsFor} messages, but maxInFlight lets only ${maxInFlight} into the flow. Raise maxInFlight.`;
    }
    if (stillMs < timings.stalledMs) return undefined;
    return holder
      ? `${holder.label} is holding the oldest event.`
      : 'The oldest event has not reached an event-ack node.';
  }
}
