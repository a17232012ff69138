import { setTimeout as sleep } from 'node:timers/promises';
import type { Notice } from '../../core/source/feed.js';
import type { SourceEvent } from '../../core/source/reader.js';
import type { Row } from '../rest/query.js';
import type { EventEntry } from '../streaming/entries.js';
import { withLoad, type Loaded, type SalesforceCheckpoint } from '../streaming/position.js';
import { fieldsBeyond, loadedOf, type Coverage } from './coverage.js';
import { isWhole, type LoadContext } from './loader.js';
import { ofChannel, ofObject, orRefusal, Refusal } from './refusal.js';
import { hiddenRecordsWarning } from './visibility.js';
import type { Task } from './wakeup.js';

/** By object, what the user can read of it now. Undefined for one that the org refuses to describe. */
type Findings = Map<string, Coverage | undefined>;

/**
 * Keeps a source that began with a snapshot whole: it loads an object again when there is more of it to read than was
 * loaded. Salesforce raises no event for that, so it asks the org at the start, now and then, and when an event has a
 * name that is new.
 */
export class Backfill {
  private check: Task<Findings> | undefined;
  private nextCheck: Task<void> | undefined;
  private cancelNextCheck = new AbortController();
  /** By the entity of events, the fields that the org has described or that an event has had. */
  private readonly names = new Map<string | undefined, Set<string>>();
  /** Names that events have had since the last check began, and that were new. */
  private surprises: [entity: string | undefined, field: string][] = [];

  /** With `isReplica`, a checkpoint that does not say what was loaded is taken to have all that there is. */
  constructor(
    private readonly context: LoadContext,
    private readonly isReplica: boolean,
  ) {}

  /** Never waits. Gives a new checkpoint if a check has ended since the last call. */
  next(at: SalesforceCheckpoint): SalesforceCheckpoint | undefined {
    if (!at.loaded && !this.isReplica) return undefined;
    const result = this.check?.result;
    if (result) {
      this.check = undefined;
      if (result.status === 'fulfilled') this.learn(result.value);
      else this.afterFailure(result.reason);
    }
    const isDue = !this.nextCheck || this.nextCheck.result || this.surprises.length > 0;
    if (!this.check && isDue) this.startCheck();
    return result?.status === 'fulfilled' ? this.compare(at, result.value) : undefined;
  }

  note(events: readonly SourceEvent[]): void {
    if (!this.check && !this.nextCheck) return;
    for (const { message } of events) {
      const { salesforce, payload } = message as EventEntry;
      const names = this.namesOf(salesforce.entity);
      for (const field in payload as Row) {
        if (names.has(field)) continue;
        names.add(field);
        this.surprises.push([salesforce.entity, field]);
      }
    }
  }

  private namesOf(entity: string | undefined): Set<string> {
    if (!this.names.has(entity)) this.names.set(entity, new Set());
    return this.names.get(entity)!;
  }

  private startCheck(): void {
    const { org, wakeup } = this.context;
    // Reading starts anew after each fault, and a snapshot has just described every object.
    const validAt = performance.now() - (this.nextCheck ? 0 : org.timings.definitionMs);
    this.surprises = [];
    this.cancelNextCheck.abort();
    this.check = wakeup.after(this.find(validAt));
  }

  private async find(validAt: number): Promise<Findings> {
    const { tables, channel, signal } = this.context;
    const findings: Findings = new Map();
    for (const { object } of await ofChannel(channel().kind === 'pushTopic', tables.subjects(validAt, signal))) {
      const coverage = await orRefusal(ofObject(object, tables.coverage(object, validAt, signal)));
      findings.set(object, coverage instanceof Refusal ? undefined : coverage);
    }
    return findings;
  }

  private learn(findings: Findings): void {
    const isChange = this.context.channel().kind === 'change';
    for (const [object, coverage] of findings) {
      const [entity, fields] = [isChange ? object : undefined, new Set(coverage?.fields)];
      for (const field of fields) this.namesOf(entity).add(field);
      this.surprises = this.surprises.filter(([other, field]) => other !== entity || !fields.has(field));
    }
    // A channel of many objects takes no more API calls a day than a channel of one.
    this.checkAfter(findings.size * this.context.org.timings.definitionMs);
  }

  private afterFailure(error: unknown): void {
    const { org, channel, warn } = this.context;
    if (error instanceof Refusal) warn(`New fields and objects of ${channel().name} go unnoticed. ${error.message}`);
    this.surprises = [];
    this.checkAfter(error instanceof Refusal ? org.timings.definitionMs : org.timings.retrySlowMs);
  }

  private checkAfter(ms: number): void {
    const { wakeup, signal } = this.context;
    const cancel = (this.cancelNextCheck = new AbortController());
    signal.addEventListener('abort', () => cancel.abort(), { signal: cancel.signal });
    this.nextCheck = wakeup.after(sleep(ms, undefined, { signal: cancel.signal }));
  }

  /** The loads go into the same checkpoint that says they are needed no more, so a crash loses neither. */
  private compare(start: SalesforceCheckpoint, findings: Findings): SalesforceCheckpoint {
    const loaded: Record<string, Loaded> = {};
    let at = start;
    for (const [object, coverage] of findings) {
      const key = object.toLowerCase();
      const before = start.loaded ? start.loaded[key] : coverage && loadedOf(coverage);
      if (before && coverage) loaded[key] = loadedOf(coverage);
      if (coverage?.seesAll === false) this.context.warn(hiddenRecordsWarning(object));
      if (!before && willLoad(start, key)) continue;
      const news = coverage && newsOf(object, before, coverage);
      if (news) this.context.notify(news);
      // The load of an object that cannot be described reports that, and waits for the right.
      if (news || !coverage) at = withLoad(at, { reason: 'backfill', objects: [object] });
    }
    return { ...at, loaded };
  }
}

function willLoad({ loads = [] }: SalesforceCheckpoint, key: string): boolean {
  return loads.some((load) => isWhole(load) && (load.objects?.some((each) => each.toLowerCase() === key) ?? true));
}

function newsOf(entity: string, before: Loaded | undefined, coverage: Coverage): Notice | undefined {
  const fields = before ? fieldsBeyond(before, coverage) : [];
  const news = (message: string): Notice => ({
    type: 'snapshot',
    message,
    warning: true,
    details: { state: 'noticed', reason: 'backfill', entity, fields },
  });
  if (!before) return news(`${entity} is new on the channel, so its records will be loaded.`);
  const again = 'so its records will be loaded again.';
  if (fields.length > 0) {
    return news(`${entity} has ${fields.length > 1 ? 'new fields' : 'a new field'}, ${fields.join(', ')}, ${again}`);
  }
  return before.partial && coverage.seesAll ? news(`The user can now see all of ${entity}, ${again}`) : undefined;
}
