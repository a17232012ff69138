/** Generic events, which only REST publishes. */
import { ConnectionFault, ContentFault } from '../../core/faults.js';
import type { Item, Outcome } from '../../core/output/publisher.js';
import { toText } from '../../core/output/serialise.js';
import type { Org } from '../org.js';
import { queryPage } from '../rest/query.js';
import { malformedReply, requestFault } from '../rest/rest-fault.js';
import { soqlText } from '../rest/soql.js';

const largestPayloadBytes = 3000;
const mostUsers = 1000;

export interface GenericEvent extends Item {
  /** Its entry in `pushEvents`, as JSON. */
  readonly content: string;
}

export function genericEvent(payload: unknown, userIds: unknown): GenericEvent {
  if (payload === null) throw new ContentFault('The payload is missing.', 'NO_PAYLOAD');
  const content = JSON.stringify({ payload: toText(payload, largestPayloadBytes), userIds: recipients(userIds) });
  return { content, bytes: content.length };
}

/** An empty list means everyone, so one that a flow happened to leave empty must not go out as it is. */
function recipients(given: unknown): string[] {
  if (given === undefined || given === null) return [];
  const list: unknown[] =
    typeof given === 'string' ? given.split(',', mostUsers + 1) : Array.isArray(given) ? given : [];
  const ids = list.slice(0, mostUsers + 1).map((id) => (typeof id === 'string' ? id.trim() : ''));
  if (ids.length > 0 && ids.length <= mostUsers && ids.every((id) => /^005\w{12}(\w{3})?$/.test(id))) return ids;
  throw new ContentFault(
    `msg.userIds must list 1 to ${mostUsers} Salesforce user ids (005…). Leave it out to reach every subscriber.`,
    'MALFORMED_ID',
    'userIds',
  );
}

export class GenericChannel {
  private id: string | undefined;

  constructor(
    private readonly org: Org,
    private readonly name: string,
  ) {}

  async publish(events: readonly GenericEvent[], signal: AbortSignal): Promise<Outcome[]> {
    this.id ??= await this.findId(signal);
    const path = `/sobjects/StreamingChannel/${encodeURIComponent(this.id)}/push`;
    const body = `{"pushEvents":[${events.map((event) => event.content).join(',')}]}`;
    const results = await this.org.request({ path, method: 'POST', body, signal }).catch((error: unknown) => {
      const fault = requestFault(error);
      // The channel may have been deleted and made again, with a new id.
      if (fault instanceof ConnectionFault && fault.pace === 'slow') this.id = undefined;
      throw fault;
    });
    if (!Array.isArray(results) || results.length !== events.length) throw malformedReply(path);
    return (results as ({ fanoutCount?: unknown; userOnlineStatus?: unknown } | null)[]).map((result) =>
      typeof result?.fanoutCount === 'number'
        ? { transport: 'rest', fanoutCount: result.fanoutCount, userOnlineStatus: result.userOnlineStatus }
        : malformedReply(path),
    );
  }

  private async findId(signal: AbortSignal): Promise<string> {
    const query = `SELECT Id FROM StreamingChannel WHERE Name = ${soqlText(this.name)}`;
    const id = (await queryPage(this.org, 'query', query, signal)).records[0]?.Id;
    if (typeof id === 'string') return id;
    throw new ConnectionFault(
      `Salesforce has no generic channel ${this.name}, or the user cannot see it. Create it in this node's dialog.`,
      { code: 'CHANNEL_NOT_FOUND', pace: 'slow' },
    );
  }
}
