import type { AttemptSummary } from '../../store/consumer.js';

/** Stands for the destination of an output that has only one, and for one that is not known. */
export const anyDestination = '';

/** The messages of an outbox that are only in the store, as a list of ids for each destination, in order. */
export class WaitingLists {
  lists = new Map<string, number[]>();
  /** How many more each list gets once they are written. */
  private readonly coming = new Map<string, number>();

  get size(): number {
    let size = 0;
    for (const ids of this.lists.values()) size += ids.length;
    for (const count of this.coming.values()) size += count;
    return size;
  }

  /** The list that a new message must join, because older ones that may have its destination are in it. */
  listAhead(destination: string): string | undefined {
    return [anyDestination, destination].find((name) => this.lists.has(name) || this.coming.has(name));
  }

  expect(destination: string): void {
    this.coming.set(destination, (this.coming.get(destination) ?? 0) + 1);
  }

  drop(ids: ReadonlySet<number>): void {
    for (const [destination, list] of this.lists) {
      const others = list.filter((id) => !ids.has(id));
      if (others.length > 0) this.lists.set(destination, others);
      else this.lists.delete(destination);
    }
  }

  /** A message that was expected has been written. */
  add(destination: string, id: number): void {
    const left = this.coming.get(destination)! - 1;
    if (left === 0) this.coming.delete(destination);
    else this.coming.set(destination, left);
    listIn(this.lists, this.lists.has(anyDestination) ? anyDestination : destination).push(id);
  }
}

/** Collects an outbox's rows, page by page. */
export class StoredOrder {
  private readonly ids: number[] = [];
  private readonly times: number[] = [];
  private readonly destinations: string[] = [];
  /** One string for each name, where every row comes with its own. */
  private readonly names = new Map<string, string>();

  add({ id, key, received }: AttemptSummary): void {
    const name = key ?? anyDestination;
    if (!this.names.has(name)) this.names.set(name, name);
    this.ids.push(id);
    this.times.push(received);
    this.destinations.push(this.names.get(name)!);
  }

  /**
   * @param inOneList All go to one destination now, whatever theirs was. So they may if that of any is not known.
   * @param byTime Some may come from other processes, so that their ids say nothing of their order.
   */
  lists(inOneList: boolean, byTime: boolean): Map<string, number[]> {
    const { ids, times, destinations } = this;
    const order = ids.map((_id, index) => index);
    if (byTime) order.sort((one, other) => times[one]! - times[other]!);
    if (inOneList || this.names.has(anyDestination))
      return new Map(ids.length === 0 ? [] : [[anyDestination, order.map((index) => ids[index]!)]]);
    const lists = new Map<string, number[]>();
    for (const index of order) listIn(lists, destinations[index]!).push(ids[index]!);
    return lists;
  }
}

function listIn(lists: Map<string, number[]>, name: string): number[] {
  if (!lists.has(name)) lists.set(name, []);
  return lists.get(name)!;
}
