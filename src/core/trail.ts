/** What is remembered of an event's way through a flow. It is stored as JSON, so no field may change its meaning. */

/** A service's ids for one event. */
type Receipt = Readonly<Record<string, unknown>>;

export interface TrailError {
  message: string;
  nodeId: string | undefined;
  /** When it last happened. */
  time: number;
  /** How often in a row. */
  count: number;
}

export interface Trail {
  /** Absent for one try. */
  tries?: number;
  errors?: TrailError[];
  /** What services have answered to outputs. */
  receipts?: [nodeId: string, receipt: Receipt][];
}

/** The history of a stream has a row for each block of this many entries. */
export const entriesPerBlock = 256;

export function blockOf(seq: number): number {
  return Math.floor(seq / entriesPerBlock);
}

const mostErrors = 5;
const longestError = 2000;
const mostReceipts = 20;

/** Keeps the first error and the latest ones. */
export function addError(trail: Trail, { message, nodeId }: Pick<TrailError, 'message' | 'nodeId'>): void {
  const errors = (trail.errors ??= []);
  const error = { message: message.slice(0, longestError), nodeId, time: Date.now(), count: 1 };
  const last = errors.at(-1);
  if (last?.message === error.message && last.nodeId === nodeId) error.count += errors.pop()!.count;
  if (errors.push(error) > mostErrors) errors.splice(1, 1);
}

/** Takes a receipt for each event of one message. Of a list, only the ends are kept. */
export function addReceipts(trail: Trail, nodeId: string, receipts: readonly Receipt[]): void {
  const [first] = receipts;
  if (!first || trail.receipts?.length === mostReceipts) return;
  // Copies, since the flow gets the same objects.
  const receipt =
    receipts.length === 1
      ? { ...first }
      : { events: receipts.length, first: { ...first }, last: { ...receipts.at(-1) } };
  if (trail.receipts) trail.receipts.push([nodeId, receipt]);
  else trail.receipts = [[nodeId, receipt]];
}
