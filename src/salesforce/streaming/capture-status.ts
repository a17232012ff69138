/** Turns a green source yellow while Change Data Capture is off for its channel. */
import type { Condition } from '../../core/health.js';
import type { Checkpoint } from '../../core/position.js';
import type { Journal } from '../../core/source/journal.js';
import type { Batch, Reader, SourceEvent } from '../../core/source/reader.js';
import { Stage } from '../../core/source/stage.js';
import { watchCapture } from '../catalogue/capture.js';
import type { Channel } from '../channel.js';
import type { Org } from '../org.js';
import { roundingMs } from '../records/query-lag.js';
import { detailsOf } from './change-filter.js';

export class CaptureStatus<C extends Checkpoint> extends Stage<C> {
  private off: { reason: string; since: number } | undefined;

  constructor(
    inner: Reader<C>,
    private readonly org: Org,
    private readonly channel: () => Channel,
  ) {
    super(inner);
  }

  override async *read(from: C | undefined, journal: Journal, signal: AbortSignal): AsyncGenerator<Batch<C>> {
    const show = (reason: string | undefined): void => {
      this.off = reason === undefined ? undefined : { reason, since: this.org.now() };
      journal.listener.onChange();
    };
    let watching: Promise<void> | undefined;
    for await (const batch of this.inner.read(from, journal, signal)) {
      if (!watching) show(undefined);
      watching ??= watchCapture(this.org, this.channel(), signal, show);
      const { off } = this;
      if (off && batch.events.some((event) => happenedSince(event, off.since))) show(undefined);
      yield batch;
    }
  }

  override condition(journal: Journal): Condition {
    const condition = this.inner.condition(journal);
    if (!this.off || condition.level !== 'ok') return condition;
    return { level: 'waiting', state: 'capture off', detail: this.off.reason };
  }
}

/** A snapshot row, or a replayed event, does not show that capture is on now. */
function happenedSince(event: SourceEvent, time: number): boolean {
  return Date.parse(detailsOf(event).createdDate ?? '') > time - roundingMs;
}
