import { randomInt } from 'node:crypto';
import { ChurnMap } from '../../core/source/churn-map.js';
import { digitsOf } from '../../core/digits.js';
import { Cargo } from './cargo.js';
import { Convoy } from './convoy.js';
import type { FlowMessage } from './internals.js';
import type { Sweeper } from './sweeper.js';
import type { Trip } from './trip.js';

/** Tokens from an earlier run can come back through a queue or a file, and must not name an event of this one. */
const firstToken = randomInt(2 ** 20, 2 ** 21) * 2 ** 31;
const idPrefix = `${(firstToken / 2 ** 31).toString(16)}x`;
const ringSize = 4096;
let issued = 0;

/** The `_msgid` is replaced too, because it is all that survives a Function that builds a new message. */
export function stamp(msg: FlowMessage, cargo: Cargo): void {
  msg._msgid = cargo.messageId;
  msg._delivery = firstToken + cargo.serial;
}

/** Whether a message comes from a tracked event, even one that is over. */
export function wasStamped(msg: FlowMessage): boolean {
  return msg._delivery !== undefined || String(msg._msgid).startsWith(idPrefix);
}

/** Finds the cargo of a message, for as long as any of its events is under way. */
export class Manifest {
  size = 0;
  /** Recent cargoes, by serial number. It is several times quicker than a map. */
  private readonly ring = new Array<Cargo | undefined>(ringSize).fill(undefined);
  /** Those that outlasted their place in the ring. */
  private readonly older = new ChurnMap<number, Cargo>();
  private readonly byAlias = new ChurnMap<unknown, Cargo>();

  constructor(private readonly sweeper: Sweeper) {}

  add(load: Trip | Convoy): Cargo {
    const serial = issued++;
    const cargo = new Cargo(serial, idPrefix + digitsOf(serial), load);
    const displaced = this.ring[serial % ringSize];
    if (displaced) this.older.add(displaced.serial, displaced);
    this.ring[serial % ringSize] = cargo;
    this.size++;
    return cargo;
  }

  /** A new cargo with the same events, for a message whose way from here must be told apart. */
  branch(from: Cargo | undefined, fork: string | undefined): Cargo {
    const cargo = this.add(new Convoy(this.sweeper));
    if (from) cargo.absorb(from);
    cargo.fork ??= fork;
    return cargo;
  }

  find({ _delivery: token, _msgid: id }: FlowMessage): Cargo | undefined {
    const cargo = typeof token === 'number' ? this.bySerial(token - firstToken) : undefined;
    if (cargo || typeof id !== 'string') return cargo;
    return id.startsWith(idPrefix) ? this.bySerial(Number(id.slice(idPrefix.length))) : this.byAlias.get(id);
  }

  /** Split makes new `_msgid`s and a Function can drop the token, so each is made good from the other. */
  recognise(msg: FlowMessage): Cargo | undefined {
    const cargo = this.find(msg);
    if (!cargo) return undefined;
    if (msg._delivery !== firstToken + cargo.serial) msg._delivery = firstToken + cargo.serial;
    const id = msg._msgid;
    if (id === cargo.messageId || typeof id !== 'string') return cargo;
    if (id.startsWith(idPrefix)) {
      // A Function that sends a message which it kept gives it the id of the one that it is handling.
      msg._msgid = cargo.messageId;
    } else if (!this.byAlias.get(id)) {
      this.byAlias.add(id, cargo);
      (cargo.aliases ??= []).push(id);
    }
    return cargo;
  }

  forget(cargo: Cargo): void {
    if (this.bySerial(cargo.serial) !== cargo) return;
    if (this.ring[cargo.serial % ringSize] === cargo) this.ring[cargo.serial % ringSize] = undefined;
    else this.older.delete(cargo.serial);
    this.size--;
    if (cargo.aliases) for (const id of cargo.aliases) this.byAlias.delete(id);
  }

  private bySerial(serial: number): Cargo | undefined {
    const recent = this.ring[serial % ringSize];
    return recent?.serial === serial ? recent : this.older.get(serial);
  }
}
