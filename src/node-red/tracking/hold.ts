import type { Phase } from '../../core/source/courier.js';
import type { Cargo } from './cargo.js';
import type { FlowMessage } from './internals.js';

/** One node's claim on a cargo: its events are not finished while this lasts. */
export class Hold {
  /** How many deliveries it stands for. */
  count = 1;
  /** Set when its age is first checked, since most holds end before that and need no clock. */
  since: number | undefined = undefined;
  /** For a node that may never say that it is done: the age at which the hold ends without fault. */
  lapsesAfterMs: number | undefined = undefined;
  /** The response in this message has been judged. */
  judged = false;
  /** In a node that gathers: how often it had sent when it took the message. */
  sendsBefore = 0;
  /** In a node that makes new messages: how many stand-ins it had sent by then. */
  standInsBefore = 0;

  constructor(
    /** What its shelf finds it by. */
    public key: object,
    readonly cargo: Cargo,
    readonly msg: FlowMessage,
    private phase: Phase,
  ) {
    cargo.count(phase, 1);
  }

  enter(phase: Phase): void {
    if (phase === this.phase) return;
    this.cargo.count(phase, 1);
    this.cargo.count(this.phase, -1);
    this.phase = phase;
  }

  lapseAfter(ms: number): void {
    this.since = undefined;
    this.lapsesAfterMs = ms;
  }

  release(): void {
    this.cargo.count(this.phase, -1);
  }
}
