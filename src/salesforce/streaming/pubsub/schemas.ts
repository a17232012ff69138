import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from '../../../core/backoff.js';
import { ConnectionFault } from '../../../core/faults.js';
import type { Org } from '../../org.js';
import { malformedReply, RestFault } from '../../rest/rest-fault.js';
import { schemaRefused, schemaUnavailable } from './errors.js';

export interface Schema {
  readonly id: string;
  /** The Avro schema, as JSON text. */
  readonly json: string;
}

/** Salesforce works, and has no schema with this id. An outage is never reported this way. */
export class UnknownSchema extends Error {
  override readonly name = 'UnknownSchema';

  constructor(id: string) {
    super(`Salesforce has no schema with the id "${id.slice(0, 80)}".`);
  }
}

const mostSchemas = 200;
const triesBeforeDoubt = 3;

/** Schemas by id. An id is a hash of its schema, so an entry never goes stale; the least recently used one makes room. */
export class Schemas {
  /** A number is the time until which the id counts as unknown. */
  private readonly known = new Map<string, Schema | number>();
  /** An id that certainly exists: if Salesforce refuses this one too, its refusals mean an outage. */
  control: string | undefined;

  constructor(
    private readonly org: Org,
    private readonly getSchema: (id: string, signal: AbortSignal) => Promise<string>,
  ) {}

  async get(id: string, signal: AbortSignal): Promise<Schema> {
    let entry = this.known.get(id);
    if (entry === undefined || (typeof entry === 'number' && entry < performance.now())) {
      const json = id === '' ? undefined : await this.fetch(id, signal);
      entry = json === undefined ? performance.now() + this.org.timings.definitionMs : { id, json };
      if (json !== undefined) this.control = id;
    }
    this.known.delete(id);
    this.known.set(id, entry);
    if (this.known.size > mostSchemas) this.known.delete(this.known.keys().next().value!);
    if (typeof entry === 'number') throw new UnknownSchema(id);
    return entry;
  }

  /** GetSchema answers an unknown id and an outage alike, so the control id and REST must both agree that it is unknown. */
  private async fetch(id: string, signal: AbortSignal): Promise<string | undefined> {
    for (let tries = 1; tries <= triesBeforeDoubt; tries++) {
      const json = await this.overPubsub(id, signal);
      if (json !== undefined) return json;
      await sleep(backoffMs(tries, { pace: 'soon' }, this.org.timings), undefined, { signal });
    }
    const json = await this.overRest(id, signal);
    if (json !== undefined) return json;
    if (this.control !== undefined) await this.getSchema(this.control, signal);
    // An outage may have ended just before the control id was asked for.
    return this.overPubsub(id, signal);
  }

  private async overPubsub(id: string, signal: AbortSignal): Promise<string | undefined> {
    try {
      return checked(await this.getSchema(id, signal));
    } catch (error) {
      if (error instanceof ConnectionFault && [schemaUnavailable, schemaRefused].includes(error.code)) return undefined;
      throw error;
    }
  }

  private async overRest(id: string, signal: AbortSignal): Promise<string | undefined> {
    const path = `/event/eventSchema/${encodeURIComponent(id)}?payloadFormat=COMPACT`;
    try {
      return checked(JSON.stringify(await this.org.request({ path, signal })));
    } catch (error) {
      if (error instanceof RestFault && [400, 404].includes(error.status) && error.errors.length > 0) return undefined;
      throw error;
    }
  }
}

/** A broken reply is the connection's fault: cached, it would make every event of its type undecodable. */
function checked(json: string): string {
  try {
    const { type, fields } = JSON.parse(json) as { type?: unknown; fields?: unknown };
    if (type === 'record' && Array.isArray(fields)) return json;
  } catch {
    // Reported below, like any other wrong shape.
  }
  throw malformedReply('a request for an event schema');
}
