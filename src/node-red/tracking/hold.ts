import { LinkedList } from '../../core/linked-list.js';
import type { Attempt, Failure } from '../../core/source/attempt.js';
import type { Progress } from '../../core/source/sender.js';
import type { FlowMessage } from '../compat.js';

/** The states of an attempt that is in the flow. An attempt is in the first one that any of its holds is in. */
export const phases = ['working', 'retrying', 'parked', 'queued', 'collecting', 'unconfirmed'] as const;
export type Phase = (typeof phases)[number];

export interface Cause {
  /** A sentence that names the node. */
  message: string;
  /** It is known to pass, as an outage does, and so never parks the message. */
  passing?: boolean;
  /** The copy is of no use: the event must come again from the source. */
  fromSource?: boolean;
}

/** Why a message waits at its node. It stays with the message from try to try. */
export interface NodeFailure extends Cause {
  count: number;
  /** The failures that were followed by another message's success at the node. */
  strikes: number;
  /** The node's successes at the time. */
  successes: number;
  /** A digest of the settings and wires between the source and the node at the time. */
  way: string;
}

/** The node of a hold. */
export interface Place {
  readonly id: string;
  readonly label: string;
  /** Ends the hold, whatever it is waiting for. */
  end(hold: Hold): void;
  fail(hold: Hold, cause: Cause): void;
  /** The message is to be given to the node as soon as the node and its source run. */
  handSoon(hold: Hold): void;
}

/** The source that an event comes from, in its present life. */
export interface Origin {
  readonly nodeId: string;
  readonly progress: Progress;
  /** Called when the group of one of its attempts has changed its phase, or has no holds left. */
  report(group: EventGroup, attempt: Attempt): void;
  /** An event-ack node has got the event. */
  acknowledge(attempt: Attempt): void;
  readonly ack: string;
  /** Its finished events count as this node's successes, since the node only ever asks for another try. */
  onEachFinished(place: { succeeded(): void }): void;
  /** Sends the event into the flow again, with the group's token. */
  emit(attempt: Attempt, group: EventGroup): void;
}

/** Where the groups of a process are kept. */
export interface GroupIndex {
  touch(group: EventGroup): void;
  forget(group: EventGroup): void;
}

let nextSerial = 0;

/** Holds and sends are numbered alike, so that their order can be compared. */
export function takeSerial(): number {
  return nextSerial++;
}

/** One message at one node. Its events are not finished while the hold lasts. */
export class Hold {
  readonly serial = takeSerial();
  /** The object that the node has, while it has it. */
  msg: FlowMessage | undefined = undefined;
  /** What the node is doing with it; undefined once it has finished. */
  own: Phase | undefined = undefined;
  /** The most active of `own` and the phases of the groups that came of it. */
  phase: Phase | undefined = undefined;
  children: EventGroup[] | undefined = undefined;
  failure: NodeFailure | undefined = undefined;
  /** Set when its age is first checked, since most holds end before that and need no clock. */
  since: number | undefined = undefined;
  /** The node has sent something for it, or called `done`. */
  hasSent = false;
  isDone = false;
  /** An unconfirmed hold ends at this time. */
  confirmAt: number | undefined = undefined;
  /** The timers that a Function has started for it. */
  timers: unknown[] | undefined = undefined;
  /** The copy lacks something, or there is none, so the event should come from the source. */
  copyIsPartial = false;
  /** It has been at the node before. If `late`, later events of its record may have passed the node since. */
  repeated: false | 'inTurn' | 'late' | 'lateIfSent' = false;
  /** Its error or bad response has reached an event-ack node, or can no longer stand for it. */
  answer: 'acknowledged' | 'superseded' | undefined = undefined;
  /** The repeat from the source that is on its way to replace it. */
  repeat: EventGroup | undefined = undefined;
  /** A later message for which the node has been given the same object. */
  twin: Hold | undefined = undefined;
  /** Its neighbours among the group's holds. */
  previous: Hold | undefined = undefined;
  next: Hold | undefined = undefined;

  /** @param copy The message as it entered the node. It is never given to a node. */
  constructor(
    readonly place: Place,
    readonly group: EventGroup,
    public copy: FlowMessage | undefined,
    phase: Phase,
  ) {
    this.enter(phase);
  }

  enter(own: Phase | undefined): void {
    this.own = own;
    this.update();
  }

  update(): void {
    let phase = this.own;
    if (this.children) {
      this.children = this.children.filter((child) => child.phase);
      for (const child of this.children) {
        // One new message that waits in a Join can keep a whole window of events, and the Join needs new ones.
        const theirs = child.isGeneration && child.phase === 'collecting' ? 'unconfirmed' : child.phase!;
        if (!phase || phases.indexOf(theirs) < phases.indexOf(phase)) phase = theirs;
      }
    }
    if (phase === this.phase) return;
    const before = this.phase;
    this.phase = phase;
    this.group.count(this, before);
  }

  /** The holds that this one's events have in their own groups. Their copies are what a restart goes on from. */
  *rootHolds(): Generator<Hold> {
    const seen = new Set<EventGroup>();
    for (const pending: Hold[] = [this]; pending.length > 0;) {
      const hold = pending.pop()!;
      const { group } = hold;
      if (!group.parents) yield hold;
      else if (!seen.has(group)) for (const parent of group.parents.toReversed()) pending.push(parent);
      seen.add(group);
    }
  }

  /** Tells the sources of all its events. */
  tell(what: (progress: Progress, attempt: Attempt) => void): void {
    for (const { attempt, origin } of new Set([...this.rootHolds()].map(({ group }) => group))) {
      if (attempt && origin) what(origin.progress, attempt);
    }
  }
}

/**
 * The events that one token stands for, and the holds that nodes have on them. Nearly every group is one attempt's own.
 * Any other comes of holds, such as those that a Join merges, and keeps those until it is finished itself.
 */
export class EventGroup {
  /** For an attempt's own group. Both are absent while its source is being deployed. */
  attempt: Attempt | undefined = undefined;
  origin: Origin | undefined = undefined;
  /** The id of that source, until it has adopted the group again. */
  leftBy: string | undefined = undefined;
  parents: Hold[] | undefined = undefined;
  /**
   * - `tracked`: its failures are retried.
   * - `observed`: its holds are counted, but it is no source's any more, or never was.
   * - `withdrawn`: its source has given it up, or will send it again.
   */
  standing: 'tracked' | 'observed' | 'withdrawn' = 'tracked';
  /** Undefined once it is finished. */
  phase: Phase | undefined = 'working';
  /** An error of it that the flow has handled. */
  caught: Failure | undefined = undefined;
  /** Its messages are new ones, and which of its events each comes from is not known. */
  isGeneration = false;
  /** The message that its source has just sent, until a node gets it. The event itself serves as its copy. */
  fresh: FlowMessage | undefined = undefined;
  /** The nodes that it has reached. */
  visited: string[] = [];
  /** Decides where its messages may go, and what their arrival means. */
  route: Route | undefined = undefined;
  /** Whether another event of one of its records is in the flow; worked out when it is first needed. */
  sharesRecords: boolean | undefined = undefined;
  onPhase: (() => void) | undefined = undefined;
  /** For the idle detector. */
  touchedTurn = 0;
  watched = false;
  working = 0;
  readonly holds = new LinkedList<Hold>();
  /** By phase, for those other than `working`. */
  private counts: number[] | undefined = undefined;

  constructor(
    readonly token: string,
    /** Its key in the index. */
    readonly key: number | string,
    private readonly index: GroupIndex,
  ) {}

  /** The own group of its first event that is still tracked, or else of its first. */
  get root(): EventGroup {
    if (!this.parents) return this;
    let first: EventGroup | undefined;
    for (const { group } of this.parents) {
      const { root } = group;
      if (root.standing === 'tracked') return root;
      first ??= root;
    }
    return first ?? this;
  }

  has(phase: Phase): boolean {
    return (phase === 'working' ? this.working : (this.counts?.[phases.indexOf(phase)] ?? 0)) > 0;
  }

  /** Keeps the hold until this group is finished. */
  addParent(hold: Hold): void {
    if (hold.children?.includes(this)) return;
    (this.parents ??= []).push(hold);
    (hold.children ??= []).push(this);
    this.sharesRecords = undefined;
    hold.update();
  }

  /** Called when a hold has changed its phase. */
  count(hold: Hold, before: Phase | undefined): void {
    if (!before) this.holds.append(hold);
    else this.add(before, -1);
    if (!hold.phase) this.holds.remove(hold);
    else this.add(hold.phase, 1);
    if (hold.phase === 'working') this.enter('working');
    this.index.touch(this);
  }

  /** A message of the group is on its way to a node, where no hold shows that. */
  onWire(): void {
    this.enter('working');
    this.index.touch(this);
  }

  /** Called when none of its messages can be on a wire. */
  settle(): void {
    const { counts } = this;
    const phase = this.working > 0 ? 'working' : counts && phases.find((_phase, at) => counts[at]! > 0);
    // From here on, later events of its records can be in the flow.
    if (phase !== 'working') this.sharesRecords = undefined;
    this.enter(phase);
    if (!phase) this.index.forget(this);
  }

  private enter(phase: Phase | undefined): void {
    if (phase === this.phase) return;
    this.phase = phase;
    if (this.parents) for (const parent of this.parents) parent.update();
    if (this.attempt) this.origin?.report(this, this.attempt);
    this.onPhase?.();
  }

  private add(phase: Phase, change: number): void {
    if (phase === 'working') this.working += change;
    else (this.counts ??= [0, 0, 0, 0, 0, 0])[phases.indexOf(phase)]! += change;
  }
}

export interface Route {
  /** The group in which the message enters the node: this one, another, or none if it must not. */
  admit(nodeId: string): EventGroup | undefined;
  /** For a repeat from the source: the failure that a message which arrives at the node inherits. */
  failureAt?(nodeId: string): NodeFailure | undefined;
  /** Whether a Filter node must let the message by, since it has seen it before. */
  bypasses?(nodeId: string): boolean;
  /** The failed hold, if the group is its error or its bad response on the way through the flow. */
  readonly failed?: Hold;
  /** The status of that response. */
  readonly status?: unknown;
}
