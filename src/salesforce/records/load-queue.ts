import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from '../../core/backoff.js';
import { asConnectionFault, type ConnectionFault } from '../../core/faults.js';
import type { Condition } from '../../core/health.js';
import { checkpointOnly, type Batch, type SourceEvent } from '../../core/source/reader.js';
import { holdsEventsBack, includes, type Load, type SalesforceCheckpoint } from '../streaming/position.js';
import { isoOf, labelOf, Loader, restOf, type LoadContext, type Step } from './loader.js';
import { Refusal } from './refusal.js';
import type { Task } from './wakeup.js';

type Checkpoint = SalesforceCheckpoint;

/** The most rows that a live event waits behind, beside those in the window. */
const rowsPerTurn = 100;
/** No two loads of a process begin at the same time, so that their rows' event ids differ. */
let lastStart = 0;

interface Running {
  loader: Loader;
  steps: AsyncGenerator<Step, void>;
  task: Task<IteratorResult<Step, void>> | undefined;
  /** The records of the task's page that have been sent. */
  sent: number;
}

/**
 * Works through a checkpoint's loads, one at a time, and never makes its caller wait. The one that runs is first in the
 * list. Each row's checkpoint holds the progress, so a restart goes on from there.
 */
export class LoadQueue {
  private running: Running | undefined;
  private outage: { fault: ConnectionFault; failures: number; wait: Task<void> } | undefined;
  /** What has been refused is not tried again until this ends. */
  private rest: { names: Set<string>; wait: Task<void> } | undefined;
  private rests = 0;

  /** `refusals` has the reason why each object is not loaded. It outlives the queue, so that each is reported once. */
  constructor(
    private readonly context: LoadContext,
    private readonly refusals: Map<string, string>,
  ) {}

  /** What to show in place of a healthy subscription's status. */
  condition(link: Condition): Condition {
    const { outage, refusals } = this;
    if (outage) return { level: 'failing', state: 'retrying', detail: outage.fault.message };
    if (refusals.size === 0) return { ...link, detail: this.running?.loader.progress ?? link.detail };
    const state = `${refusals.size > 1 ? `${refusals.size} objects` : [...refusals.keys()][0]} not loaded`;
    return { level: 'waiting', state, detail: [...refusals.values()].join(' ') };
  }

  /** Takes note of live events that are about to be sent. */
  note(events: readonly SourceEvent[]): void {
    this.running?.loader.recent.note(events);
  }

  /** Some rows, or just a new checkpoint. Undefined until the wakeup is called. */
  next(at: Checkpoint): Batch<Checkpoint> | undefined {
    if (this.outage && !this.outage.wait.result) return undefined;
    const { running } = this;
    if (!running) return this.startNext(at);
    const { result } = (running.task ??= this.context.wakeup.after(running.steps.next()));
    if (!result) return undefined;
    if (result.status === 'fulfilled' && !result.value.done) return this.take(result.value.value, running, at);
    this.running = undefined;
    if (result.status === 'fulfilled') return checkpointOnly(this.finish(at));
    if (result.reason instanceof Refusal) return checkpointOnly(this.defer(at, result.reason));
    // With nothing else to do, the source's own retry serves.
    if (holdsEventsBack(at)) throw result.reason;
    return void this.waitOut(asConnectionFault(result.reason));
  }

  private startNext(at: Checkpoint): Batch<Checkpoint> | undefined {
    const { loads = [] } = at;
    this.forgetRefusals(loads);
    if (this.rest?.wait.result) this.rest = undefined;
    const asked = loads.find((load) => !load.deferred || !this.rest?.names.has(this.nameOf(load)));
    if (!asked) return undefined;
    const load = { ...asked, at: asked.at ?? (lastStart = Math.max(Date.now(), lastStart + 1)) };
    const loader = new Loader(this.context, load);
    this.running = { loader, steps: loader.run(), task: undefined, sent: 0 };
    return checkpointOnly({ ...at, loads: [load, ...loads.filter((other) => other !== asked)] });
  }

  private take({ load, page, begins }: Step, running: Running, at: Checkpoint): Batch<Checkpoint> {
    const [before, ...waiting] = at.loads as [Load, ...Load[]];
    const withProgress = (progress: Load): Checkpoint => ({ ...at, loads: [progress, ...waiting] });
    if (!page) {
      running.task = undefined;
      this.forgetRefusals([load, ...waiting]);
      const loaded = at.loaded && { ...begins, ...at.loaded };
      return checkpointOnly({ ...withProgress(load), loaded });
    }
    this.recovered(before);
    const records = page.records.slice(running.sent, holdsEventsBack(at) ? undefined : running.sent + rowsPerTurn);
    const events = running.loader.eventsOf(records, page.columns, at);
    const after = (afterId: string | undefined, rows: number): Load => ({
      ...load,
      afterId,
      read: (before.read ?? 0) + rows,
    });
    running.sent += records.length;
    const isLast = running.sent === page.records.length;
    const end = withProgress(isLast ? load : after(records.at(-1)!.Id, records.length));
    if (isLast) Object.assign(running, { task: undefined, sent: 0 });
    const checkpoint = (index: number): Checkpoint => {
      if (index === events.length) return end;
      return index === 0 ? at : withProgress(after(events[index - 1]!.key, index));
    };
    return { events, checkpoint };
  }

  private finish(at: Checkpoint): Checkpoint {
    const [load, ...waiting] = at.loads as [Load, ...Load[]];
    this.recovered(load);
    // An object that was refused keeps the start time of the load that it is part of.
    if (!waiting.some((other) => other.at === load.at)) {
      const message = `Finished the ${labelOf(load)} of ${this.context.channel().name}.`;
      const details = { state: 'finished', reason: load.reason };
      this.context.notify({ type: 'snapshot', message, warning: false, details });
    }
    return { ...at, loads: waiting.length > 0 ? waiting : undefined };
  }

  /** Moves what was refused to the end of the list, so that it holds up nothing. */
  private defer(at: Checkpoint, { object, message: cause }: Refusal): Checkpoint {
    const { wakeup, signal, notify } = this.context;
    const [load, ...waiting] = at.loads as [Load, ...Load[]];
    const others = object !== undefined && load.objects!.length > 1 ? [restOf(load)] : [];
    const refused: Load = { ...load, ...(object !== undefined && { objects: [object] }), deferred: true };
    const name = this.nameOf(refused);
    const message = `${name} cannot be loaded, and will be as soon as this is mended. ${cause}`;
    if (this.refusals.get(name) !== message) {
      notify({
        type: 'gap',
        message,
        warning: true,
        details: { reason: 'refused', entity: object, since: isoOf(load) },
      });
    }
    this.refusals.set(name, message);
    this.outage = undefined;
    this.rest ??= { names: new Set(), wait: wakeup.after(sleep(this.restMs(), undefined, { signal })) };
    this.rest.names.add(name);
    const isRepeat = waiting.some((other) => other.deferred && includes(other, refused));
    return { ...at, loads: [...others, ...waiting, ...(isRepeat ? [] : [refused])] };
  }

  private waitOut(fault: ConnectionFault): void {
    const { org, wakeup, signal, onFault, onChange } = this.context;
    if (fault.code !== this.outage?.fault.code) onFault(fault);
    const failures = (this.outage?.failures ?? 0) + 1;
    const wait = wakeup.after(sleep(backoffMs(failures, fault, org.timings), undefined, { signal }));
    this.outage = { fault, failures, wait };
    onChange();
  }

  private recovered(load: Load): void {
    this.outage = undefined;
    this.refusals.delete(this.nameOf(load));
  }

  private forgetRefusals(loads: readonly Load[]): void {
    for (const name of this.refusals.keys()) {
      if (!loads.some((load) => load.deferred && this.nameOf(load) === name)) this.refusals.delete(name);
    }
    if (this.refusals.size === 0) this.rests = 0;
  }

  /** A right can stay missing for good, and every try costs API calls. */
  private restMs(): number {
    const { retrySlowMs, definitionMs } = this.context.org.timings;
    return Math.min(retrySlowMs * 2 ** this.rests++, Math.max(retrySlowMs, this.refusals.size * definitionMs));
  }

  private nameOf({ objects }: Load): string {
    return objects?.join(', ') ?? this.context.channel().name;
  }
}
