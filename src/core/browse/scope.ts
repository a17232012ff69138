import type { Outcome } from '../outcome.js';
import type { Query } from './query.js';
import { isAtNode, type Trace } from './trace.js';
import type { ConsumerView, View } from './view.js';

/** A query, as it applies to one store. */
export class Scope {
  readonly consumers: readonly ConsumerView[];
  /** The node of the filter, if that is not a source. */
  readonly holderId: string | undefined;
  /** An outcome that no row can have does no harm in a query for rows. */
  readonly outcomes: readonly Outcome[] | undefined;

  /** @param isThorough For an erasure: also gives copies and remains, which a list leaves out. */
  constructor(
    readonly view: View,
    readonly query: Query,
    readonly isThorough: boolean,
    readonly signal: AbortSignal,
  ) {
    const { nodeId } = query;
    const sources = view.consumers.filter((consumer) => consumer.nodeId === nodeId && !consumer.isOutbox);
    this.holderId = sources.length === 0 ? nodeId : undefined;
    this.consumers =
      sources.length > 0
        ? sources
        : view.consumers.filter((consumer) => !consumer.isOutbox || (nodeId ?? consumer.nodeId) === consumer.nodeId);
    this.outcomes = query.outcomes as readonly Outcome[] | undefined;
  }

  allows(trace: Trace): boolean {
    return this.query.allows(trace.outcome) && (this.holderId === undefined || isAtNode(trace, this.holderId));
  }
}
