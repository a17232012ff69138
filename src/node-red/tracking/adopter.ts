import type { Cargo } from './cargo.js';
import type { Hold } from './hold.js';
import type { FlowMessage } from './internals.js';
import { type Manifest, stamp, wasStamped } from './manifest.js';
import type { Shelf } from './shelf.js';
import { type Follow, StandIns } from './stand-ins.js';

const idsPerGeneration = 10_000;

/** Finds the event of a wholly new message, one with neither token nor `_msgid`, as File In sends for each line. */
export class Adopter {
  readonly standIns: StandIns;
  /** In a node without `done`: its only event, while its input handler runs. */
  private answering: Cargo | undefined;
  /** The cargo for the new messages of the node's only event. */
  private sole: { hold: Hold; branch: Cargo } | undefined;
  /** The ids of recent messages that came to the node from no event. */
  private strangers = new Set<unknown>();
  private olderStrangers = new Set<unknown>();

  constructor(
    private readonly nodeId: string,
    private readonly callsDone: boolean,
    private readonly shelf: Shelf,
    private readonly manifest: Manifest,
    follow: Follow,
  ) {
    this.standIns = new StandIns(nodeId, shelf, follow);
  }

  took(hold: Hold): void {
    this.standIns.took(hold);
    if (this.callsDone) return;
    this.answering = this.shelf.size === 1 ? hold.cargo : undefined;
    if (this.answering) process.nextTick(() => (this.answering = undefined));
  }

  receivedStranger({ _msgid: id }: FlowMessage): void {
    if (this.strangers.size === idsPerGeneration) [this.olderStrangers, this.strangers] = [this.strangers, new Set()];
    this.strangers.add(id);
  }

  /** Stamps the message if it may come from an event. Returns its cargo only if it is certainly the event's answer. */
  adopt(msg: FlowMessage): Cargo | undefined {
    if (!this.isNew(msg)) return undefined;
    if (this.answering) stamp(msg, this.answering);
    else if (this.callsDone && this.shelf.size === 1) this.adoptForSole(msg);
    else if (this.shelf.size > 0) this.standIns.add(msg);
    return this.answering;
  }

  private isNew(msg: FlowMessage): boolean {
    const id = msg._msgid;
    return typeof id === 'string' && !wasStamped(msg) && !this.strangers.has(id) && !this.olderStrangers.has(id);
  }

  private adoptForSole(msg: FlowMessage): void {
    const [hold] = this.shelf.all();
    if (!hold || hold.cargo.openTrips === 0) return;
    if (this.sole?.hold !== hold) this.sole = { hold, branch: this.manifest.branch(hold.cargo, this.nodeId) };
    stamp(msg, this.sole.branch);
  }
}
