import type { EventGroup, Hold } from './hold.js';

/** The key of every message that stands for several events. */
const merged = '*';

/**
 * Events of one record wait for each other at their source, but not while they are merely gathered or queued. So they
 * can leave a Batch, a Join or a queue together, and then take their turns here, at each node.
 */
export class RecordGate {
  /** By record, the hold whose turn it is and those behind it. */
  private readonly lines = new Map<string, Hold[]>();
  private readonly keys = new Map<Hold, string>();

  constructor(private readonly onTurn: (hold: Hold) => void) {}

  /** Whether the hold may go into the node now. If not, `onTurn` is called when it may. */
  enter(hold: Hold): boolean {
    const known = this.keys.size === 0 ? undefined : this.keys.get(hold);
    if (known !== undefined) return this.lines.get(known)![0] === hold;
    const key = keyOf(hold);
    if (key === undefined) return true;
    const line = this.lines.get(key) ?? [];
    this.lines.set(key, line);
    this.keys.set(hold, key);
    return line.push(hold) === 1;
  }

  leave(hold: Hold): void {
    const key = this.keys.size === 0 ? undefined : this.keys.get(hold);
    if (key === undefined) return;
    const line = this.lines.get(key)!;
    const index = line.indexOf(hold);
    this.keys.delete(hold);
    line.splice(index, 1);
    if (line.length === 0) this.lines.delete(key);
    else if (index === 0) this.onTurn(line[0]!);
  }
}

function keyOf(hold: Hold): string | undefined {
  const { group } = hold;
  if (!group.parents) return sharesRecord(group) ? group.attempt?.event.key : undefined;
  if (group.route) return undefined;
  group.sharesRecords ??= [...hold.rootHolds()].some((root) => sharesRecord(root.group));
  return group.sharesRecords ? merged : undefined;
}

function sharesRecord({ attempt, origin }: EventGroup): boolean {
  return attempt?.event.key !== undefined && origin?.progress.sharesRecord(attempt) === true;
}
