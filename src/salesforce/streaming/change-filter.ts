/** Drops the changes that a source's `changeTypes` and `ignoreOwn` rule out. */
import type { Checkpoint } from '../../core/position.js';
import type { Journal } from '../../core/source/journal.js';
import type { Batch, Reader, Rereading, SourceEvent } from '../../core/source/reader.js';
import { Stage, withEvents } from '../../core/source/stage.js';
import type { EventDetails } from './entries.js';

export type IsWanted = (event: SourceEvent) => boolean;

export function detailsOf({ message }: SourceEvent): EventDetails {
  return message!.salesforce as EventDetails;
}

/** `ignoredClient` is the client name whose changes are dropped, if any. */
export function wantedChanges(changeTypes: readonly string[], ignoredClient: string | undefined): IsWanted {
  // A row that was read from the org can stand for any change but a delete.
  const types = new Set(changeTypes.some((type) => type !== 'delete') ? [...changeTypes, 'snapshot'] : changeTypes);
  const ownEnding = ignoredClient && `;client=${ignoredClient}`;
  return (event) => {
    const { changeType, changeOrigin } = detailsOf(event);
    if (changeType !== undefined && !types.has(changeType)) return false;
    return !(ownEnding && typeof changeOrigin === 'string' && changeOrigin.endsWith(ownEnding));
  };
}

export class ChangeFilter<C extends Checkpoint> extends Stage<C> {
  constructor(
    inner: Reader<C>,
    private readonly isWanted: IsWanted,
  ) {
    super(inner);
  }

  override async *read(from: C | undefined, journal: Journal, signal: AbortSignal): AsyncGenerator<Batch<C>> {
    const ifWanted = (event: SourceEvent): SourceEvent | undefined => (this.isWanted(event) ? event : undefined);
    for await (const batch of this.inner.read(from, journal, signal)) {
      yield batch.events.every(this.isWanted) ? batch : withEvents(batch, batch.events.map(ifWanted));
    }
  }

  override async reread(request: Rereading, journal: Journal, signal: AbortSignal): Promise<SourceEvent[]> {
    return (await this.inner.reread(request, journal, signal)).filter(this.isWanted);
  }
}
