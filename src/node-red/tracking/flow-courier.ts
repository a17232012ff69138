import type { Courier, Journey, Progress } from '../../core/source/courier.js';
import type { Message } from '../../core/source/feed.js';
import type { Timings } from '../../core/timings.js';
import type { Runtime, RuntimeNode } from './internals.js';
import { Tracker } from './tracker.js';
import { Wiring } from './wiring.js';

export type AckMode = 'flow' | 'manual' | 'send';

/** One tracker serves all sources, and exists only while one needs it. */
let tracker: Tracker | undefined;
let trackerUsers = 0;

export function currentTracker(): Tracker | undefined {
  return tracker;
}

/** Carries one source's events into its flow. */
export class FlowCourier implements Courier {
  private readonly tracker: Tracker | undefined;
  private deploying = false;
  private wired: boolean;
  /** Events sent without tracking. They finish together, once the wires have delivered them. */
  private untracked: Progress[] = [];

  /** @param onChange `redeployed` is set when flows have started. */
  constructor(
    private readonly runtime: Runtime,
    private readonly node: RuntimeNode & { send(msg: Message): void },
    private readonly ack: AckMode,
    timings: Timings,
    private readonly onChange: (redeployed: boolean) => void,
  ) {
    this.wired = new Wiring(runtime).isWired(node);
    if (ack !== 'send' && runtime.hooks) {
      this.tracker = tracker ??= new Tracker(runtime, timings);
      trackerUsers++;
    }
    runtime.events.on('flows:stopping', this.onFlowsStopping);
    runtime.events.on('flows:started', this.onFlowsStarted);
  }

  blocked(): 'deploying' | 'not wired' | undefined {
    if (this.deploying) return 'deploying';
    return this.wired ? undefined : 'not wired';
  }

  send(message: Message, progress: Progress): Journey {
    const journey =
      this.tracker?.begin(message, progress, this.ack === 'manual', this.onUnwired) ?? this.finishSoon(progress);
    this.node.send(message);
    return journey;
  }

  close(): void {
    this.runtime.events.removeListener('flows:stopping', this.onFlowsStopping);
    this.runtime.events.removeListener('flows:started', this.onFlowsStarted);
    if (!this.tracker || --trackerUsers > 0) return;
    this.tracker.stop();
    tracker = undefined;
  }

  private finishSoon(progress: Progress): Journey {
    if (this.untracked.push(progress) === 1) {
      setImmediate(() => {
        for (const sent of this.untracked.splice(0)) sent.ended();
      });
    }
    return untrackedJourney;
  }

  /** The wires led only to junctions, links or subflows that lead nowhere. */
  private readonly onUnwired = (): void => {
    if (!this.wired || this.deploying) return;
    this.wired = false;
    this.onChange(false);
  };

  private readonly onFlowsStopping = (): void => {
    this.deploying = true;
    this.tracker?.flowsStopping();
  };

  private readonly onFlowsStarted = (): void => {
    if (this.tracker?.deploying) this.tracker.flowsStarted();
    this.deploying = false;
    this.tracker?.watchWiresOf(this.node);
    const wiring = this.tracker?.wiring ?? new Wiring(this.runtime);
    // Without tracking, nothing would notice that an event was sent to a node which is not running.
    const deadEnds = this.tracker ? undefined : wiring.deadEndsOf(this.node);
    this.wired = wiring.isWired(this.node) && !this.node.wires[0]?.some((id) => deadEnds?.has(id));
    this.onChange(true);
  };
}

const untrackedJourney: Journey = { abandon: () => undefined, supersede: () => undefined, holder: () => undefined };
