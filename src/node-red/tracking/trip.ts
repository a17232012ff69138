import type { Company, Failure, Holder, Journey, Phase, Progress } from '../../core/source/courier.js';
import type { Cargo } from './cargo.js';
import type { Sweeper, Watched } from './sweeper.js';

/** An HTTP status that fails the event unless the flow deals with it. */
export interface Refusal {
  failure: Failure;
  url: unknown;
  dealtWith: boolean;
}

class Passage {
  constructor(
    readonly nodeId: string,
    readonly before: Passage | undefined,
  ) {}
}

export interface TripHost {
  readonly sweeper: Sweeper;
  forget(cargo: Cargo): void;
  holderOf(trip: Trip): Holder | undefined;
  /** A repeat counts as through though it has not reached this node, since it is excused. */
  missed(nodeId: string): void;
}

/** One try of one event through the flow: it counts the nodes' holds, and says when none is left. */
export class Trip implements Journey, Watched {
  /** `finished` includes a try that ended in failure; `abandoned` is one that its source no longer waits for. */
  outcome: 'finished' | 'abandoned' | undefined = undefined;
  /** It is being followed, which a superseded trip still is. */
  open = true;
  touchedTurn = 0;
  watched = false;
  working = 0;
  reachedFlow = false;
  /** The cargo that it set out in, and those that it has been taken into since. */
  cargo: Cargo | undefined = undefined;
  branches: Cargo[] | undefined = undefined;
  refusals: Refusal[] | undefined = undefined;
  progress: Progress | undefined;

  private queued = 0;
  private collecting = 0;
  private lingering = 0;
  private phase: Phase = 'working';
  private isSetBack = false;
  /** The superseded tries of its event that are still in the flow. */
  private strays: Trip[] | undefined = undefined;
  /** Once superseded: the newest try, which counts as worked on while this one is. */
  private heir: Trip | undefined = undefined;
  private readonly notReached: Set<string> | undefined;
  /** The nodes that have done their work on it, newest first. An array would reserve room for seventeen. */
  private passed: Passage | undefined = undefined;

  /** @param awaitsAck The flow finishes it with an event-ack node. */
  constructor(
    private readonly host: TripHost,
    progress: Progress,
    readonly awaitsAck: boolean,
    private readonly onUnwired: () => void,
  ) {
    this.progress = progress;
    this.notReached = progress.mustPass && new Set(progress.mustPass.keys());
    if (progress.superseded instanceof Trip) this.inherit(progress.superseded);
  }

  get isRepeat(): boolean {
    return (this.progress?.tries ?? 0) > 1;
  }

  /** Nothing holds it but the missing acknowledgement. */
  get onlyAwaitsAck(): boolean {
    return this.awaitsAck && this.working + this.queued + this.collecting === 0;
  }

  visit(nodeId: string, plumbing: boolean): void {
    this.reachedFlow ||= !plumbing;
    this.notReached?.delete(nodeId);
  }

  /** Only the first time counts: a node that two branches share, or one after overlapping batches, sees events again. */
  pass(nodeId: string, company: Company): void {
    for (let passage = this.passed; passage; passage = passage.before) if (passage.nodeId === nodeId) return;
    this.passed = new Passage(nodeId, this.passed);
    (this.heir ?? this).progress?.passed(nodeId, company, this);
  }

  /** Adds to, or takes from, the holds of one phase. */
  count(phase: Phase, change: number): void {
    if (phase === 'working') this.working += change;
    else if (phase === 'queued') this.queued += change;
    else if (phase === 'collecting') this.collecting += change;
    else this.lingering += change;
    // A message that leaves a Join or an output is on a wire, where no hold shows that it is being worked on.
    if (this.phase !== 'working' && (phase === 'working' || (change < 0 && phase !== 'lingering')))
      this.enter('working');
    this.touch();
  }

  touch(): void {
    this.host.sweeper.touch(this);
  }

  /** Without a failure, the event goes again at once. */
  setBack(failure?: Failure, stoppedAt?: string): void {
    this.isSetBack = true;
    this.touch();
    this.progress?.setBack(failure, stoppedAt);
  }

  acknowledge(): void {
    if (this.isSetBack) this.touch();
    else this.end('finished');
  }

  settle(): void {
    if (!this.open || this.working > 0) return;
    if (this.queued > 0) return this.enter('queued');
    if (this.collecting > 0) return this.enter('collecting');
    if (!this.isSetBack) this.judge();
    if (this.isSetBack) return this.end('finished');
    if (this.awaitsAck) return this.enter('working');
    if (this.lingering > 0) return this.enter('lingering');
    this.end('finished');
  }

  abandon(): void {
    this.end('abandoned');
    for (const stray of this.strays ?? []) stray.end('abandoned');
  }

  supersede(): void {
    this.outcome = 'abandoned';
    this.progress = undefined;
    this.isSetBack = true;
    this.touch();
  }

  holder(): Holder | undefined {
    return this.host.holderOf(this);
  }

  /** A flow that has come to rest has not always dealt with the event. */
  private judge(): void {
    const refusal = this.refusals?.find(({ dealtWith }) => !dealtWith);
    if (!this.reachedFlow) {
      this.onUnwired();
      this.setBack();
    } else if (refusal) {
      this.setBack(refusal.failure);
    } else if (this.notReached && !this.awaitsAck) {
      this.judgeRepeat([...this.notReached]);
    }
  }

  private judgeRepeat(notReached: string[]): void {
    const failure = notReached.map((nodeId) => this.progress?.mustPass?.get(nodeId)).find(Boolean);
    const stoppedShort = ' (the repeat did not get as far as that node)';
    if (failure) this.setBack({ ...failure, message: failure.message.replace(stoppedShort, '') + stoppedShort });
    else for (const nodeId of notReached) this.host.missed(nodeId);
  }

  private inherit(last: Trip): void {
    this.strays = last.strays = [...new Set([last, ...(last.strays ?? [])])].filter(({ open }) => open);
    for (const stray of this.strays) {
      if (stray.phase === 'working') {
        stray.heir?.count('working', -1);
        this.count('working', 1);
      }
      stray.heir = this;
    }
  }

  private enter(phase: Phase): void {
    if (phase === this.phase) return;
    if (phase === 'working' || this.phase === 'working') this.heir?.count('working', phase === 'working' ? 1 : -1);
    this.phase = phase;
    this.progress?.moved(phase);
  }

  private end(outcome: 'finished' | 'abandoned'): void {
    if (!this.open) return;
    const { progress } = this;
    this.open = false;
    this.outcome ??= outcome;
    this.progress = undefined;
    if (this.phase === 'working') this.heir?.count('working', -1);
    this.heir = undefined;
    if (this.cargo) this.leave(this.cargo);
    if (this.branches) for (const cargo of this.branches) this.leave(cargo);
    if (outcome === 'finished') progress?.ended();
  }

  private leave(cargo: Cargo): void {
    if (--cargo.openTrips === 0) this.host.forget(cargo);
  }
}
