import { BriefMap } from '../../core/brief-map.js';
import type { FlowMessage } from '../compat.js';
import type { EventGroup, Hold, Place } from './hold.js';

/** The messages that one node has been given and has not finished, oldest first. */
export class Holds {
  private readonly byMessage = new BriefMap<FlowMessage, Hold>();
  /** For the parts of a Split, since a node may answer with a clone. */
  private readonly byId = new Map<unknown, Hold>();
  private readonly ids = new Map<Hold, unknown>();

  constructor(private readonly place: Place) {}

  get size(): number {
    return this.byMessage.size;
  }

  *all(): Generator<Hold> {
    for (const first of this.byMessage.values()) {
      for (let hold: Hold | undefined = first, twin; hold; hold = twin) {
        twin = hold.twin;
        yield hold;
      }
    }
  }

  add(hold: Hold, msg: FlowMessage): void {
    hold.msg = msg;
    let last = this.byMessage.get(msg);
    while (last?.twin) last = last.twin;
    if (last) last.twin = hold;
    else this.byMessage.add(msg, hold);
    if (msg._msgid === hold.group.token) return;
    this.byId.set(msg._msgid, hold);
    this.ids.set(hold, msg._msgid);
  }

  remove(hold: Hold): void {
    const { msg, twin } = hold;
    if (!msg) return;
    hold.msg = hold.twin = undefined;
    let before = this.byMessage.get(msg);
    if (before !== hold) {
      while (before && before.twin !== hold) before = before.twin;
      if (before) before.twin = twin;
    } else if (twin) this.byMessage.replace(msg, twin);
    else this.byMessage.delete(msg);
    if (this.ids.size === 0) return;
    if (this.byId.get(this.ids.get(hold)) === hold) this.byId.delete(this.ids.get(hold));
    this.ids.delete(hold);
  }

  /** The hold for this very object, of those that have not been called done if there are several. */
  of(msg: FlowMessage): Hold | undefined {
    const first = this.byMessage.get(msg);
    for (let hold = first; hold; hold = hold.twin) if (!hold.isDone) return hold;
    return first;
  }

  /** The holds that a message may stand for, likeliest first. */
  *candidates(msg: FlowMessage, group: EventGroup | undefined): Generator<Hold> {
    const same = this.of(msg);
    const exact = same?.group === group ? same : this.byId.get(msg._msgid);
    if (exact && exact.group === group) return void (yield exact);
    if (!group || this.size === 0) return;
    for (const isDone of [false, true]) {
      for (const hold of group.holds) if (hold.place === this.place && hold.msg && hold.isDone === isDone) yield hold;
    }
  }

  likeliest(msg: FlowMessage, group: EventGroup | undefined): Hold | undefined {
    const same = this.of(msg);
    return same && same.group === group ? same : (this.candidates(msg, group).next().value as Hold | undefined);
  }
}
