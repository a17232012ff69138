import { BriefMap } from '../../core/brief-map.js';
import type { FlowMessage } from '../compat.js';
import { EventGroup, type GroupIndex, type Hold } from './hold.js';
import { IdleDetector } from './idle-detector.js';
import { parseToken, serialOf, tokenLike, tokenOn } from './token.js';
import type { SourceEvent } from '../../core/source/reader.js';

/** Finds the group of a message. */
export class TokenIndex implements GroupIndex {
  /** By consumer id, the sources that take an event back when a message of it comes late. */
  readonly revivers = new Map<string, (group: EventGroup, event: SourceEvent) => void>();
  readonly idle = new IdleDetector();
  /** By serial or, where a token of an earlier run has taken that, by the whole token. */
  private readonly groups = new BriefMap<number | string, EventGroup>();

  all(): Iterable<EventGroup> {
    return this.groups.values();
  }

  get(token: string): EventGroup | undefined {
    const group = this.groups.get(serialOf(token));
    return group?.token === token ? group : this.groups.get(token);
  }

  /** The group counts as on a wire. */
  create(token: string): EventGroup {
    const serial = serialOf(token);
    const group = new EventGroup(token, this.groups.get(serial) ? token : serial, this);
    this.groups.add(group.key, group);
    this.idle.touch(group);
    return group;
  }

  /** A group that keeps these holds until it is finished. */
  derive(parents: readonly Hold[]): EventGroup {
    const group = this.create(tokenLike(parents[0]!.group.token));
    for (const parent of parents) group.addParent(parent);
    return group;
  }

  /** Only a group that is under way. */
  find(msg: FlowMessage): EventGroup | undefined {
    const token = tokenOn(msg);
    return token === undefined ? undefined : this.get(token);
  }

  /** A failure counts whenever it comes, so a message whose event seemed finished gets a group again. */
  findOrRevive(msg: FlowMessage): EventGroup | undefined {
    const token = tokenOn(msg);
    return token === undefined ? undefined : (this.get(token) ?? this.revive(token));
  }

  revive(token: string): EventGroup | undefined {
    const { consumerId, event } = parseToken(token);
    const takeBack = this.revivers.get(consumerId);
    if (!takeBack) return undefined;
    const group = this.create(token);
    takeBack(group, event);
    return group;
  }

  touch(group: EventGroup): void {
    this.idle.touch(group);
  }

  /** An attempt's own group stays until its source has heard that it is finished. */
  forget(group: EventGroup): void {
    if (!group.attempt && group.leftBy === undefined) this.delete(group);
  }

  delete(group: EventGroup): void {
    if (this.groups.get(group.key) === group) this.groups.delete(group.key);
  }
}
