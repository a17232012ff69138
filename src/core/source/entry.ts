import type { Company, Failure, Journey, Phase, Progress } from './courier.js';
import type { Position, SourceEvent } from './feed.js';
import { Publications } from './publications.js';

/** `waiting` has not entered the window; `owed` has, and is due to be sent, or sent again. */
export type EntryState = 'waiting' | Phase | 'owed' | 'finished';

export interface EntryOwner<P extends Position> {
  moved(entry: Entry<P>, phase: Phase): void;
  setBack(entry: Entry<P>, failure: Failure | undefined, stoppedAt?: string): void;
  overtaken(entry: Entry<P>): void;
  ended(entry: Entry<P>): void;
}

/** One event, from its arrival until the position has passed it. */
export class Entry<P extends Position> implements Progress {
  state: EntryState = 'waiting';
  /** The next event of the channel. */
  next: Entry<P> | undefined = undefined;
  /** Its neighbours among the events of the same record. */
  earlier: Entry<P> | undefined = undefined;
  later: Entry<P> | undefined = undefined;
  /** Shared with those neighbours: the newest of them that each node has done its work on. */
  newestPast: Map<string, Entry<P>> | undefined = undefined;
  /** A position that the feed reached after this event and before the next. */
  advancedTo: P | undefined = undefined;
  /** It has left the window, though the position stays behind it. */
  outside = false;

  tries = 0;
  journey: Journey | undefined = undefined;
  superseded: Journey | undefined = undefined;
  /** The try under way does not count. */
  again = false;
  /** Its own latest try failed, as opposed to being set back by a deploy or by another event. */
  tryFailed = false;
  /** Its latest failure, until it is through. */
  failure: Failure | undefined = undefined;
  mustPass: Map<string, Failure | undefined> | undefined = undefined;
  private published: Publications | undefined = undefined;

  constructor(
    readonly event: SourceEvent<P>,
    readonly sequence: number,
    readonly receivedAt: number,
    private readonly owner: EntryOwner<P>,
  ) {}

  get awaited(): boolean {
    return this.event.reply !== undefined;
  }

  get publications(): Publications {
    return (this.published ??= new Publications(() => this.laterPublications()));
  }

  /** Whether the next event of its record may be sent. */
  get letsRecordOn(): boolean {
    return !this.again && this.state !== 'working' && this.state !== 'owed';
  }

  moved(phase: Phase): void {
    this.owner.moved(this, phase);
  }

  setBack(failure?: Failure, stoppedAt?: string): void {
    this.owner.setBack(this, failure, stoppedAt);
  }

  /** Events of a record wait for each other only while they are worked on, so those that leave a Join can still race. */
  passed(nodeId: string, company: Company, journey: Journey): void {
    if (!this.newestPast || this.again || this.state === 'owed') return;
    const rival = this.newestPast.get(nodeId);
    if (rival && rival.sequence > this.sequence) {
      if (company.carries(rival.journey)) return;
      rival.oweTo(nodeId, undefined);
      this.owner.overtaken(this);
    } else if (journey === this.journey) {
      this.newestPast.set(nodeId, this);
    }
  }

  /** Stops following every try. */
  abandon(): void {
    this.journey?.abandon();
    this.superseded?.abandon();
    this.journey = this.superseded = undefined;
  }

  /** A failed node may be mended or gone after a deploy, or the flow may now keep the event from it on purpose. */
  excuse(): void {
    for (const nodeId of this.mustPass?.keys() ?? []) this.mustPass?.set(nodeId, undefined);
  }

  /** Notes where a try has stopped. */
  stopped(failure: Failure | undefined, nodeId = failure?.nodeId): void {
    this.again = true;
    if (nodeId !== undefined) this.oweTo(nodeId, failure);
    if (!failure) return;
    this.failure = failure;
    this.tryFailed = true;
  }

  ended(): void {
    this.owner.ended(this);
  }

  private oweTo(nodeId: string, failure: Failure | undefined): void {
    (this.mustPass ??= new Map()).set(nodeId, failure ?? this.mustPass.get(nodeId));
  }

  private *laterPublications(): Iterable<Publications> {
    for (let entry = this.later; entry; entry = entry.later) if (entry.published) yield entry.published;
  }
}
