import { isUnfinished, type SeenAttempt } from './live.js';
import type { Address } from './query.js';
import type { Scope } from './scope.js';
import { besidesOf, messageIn, type Found, type Trace } from './trace.js';
import { withContent, type ConsumerView } from './view.js';

/** Goes back through a consumer's events that have no entry in the journal: snapshot rows, webhook and outbox messages. */
export async function* scanLoose(
  scope: Scope,
  consumer: ConsumerView,
  end: number,
  addresses: readonly Address[] | undefined,
): AsyncGenerator<Found> {
  const { view, query, outcomes } = scope;
  const streams = new Set(view.streams.map(({ id }) => id));
  const inMemory = consumer.inMemory.filter(({ stream, seq }) => seq === undefined || !streams.has(stream!));
  const newer = new Set(inMemory.map(({ id }) => id));
  const ids = addresses?.map(({ number }) => number);
  const traceOf = (attempt: SeenAttempt): Trace => {
    return { consumer, outcome: attempt.outcome, current: attempt, attempts: [attempt], finishes: [] };
  };
  const mayMatch = (attempt: SeenAttempt): boolean =>
    query.isInTime(attempt.received) &&
    (scope.isThorough || !consumer.adopted || !isUnfinished(attempt.outcome)) &&
    (addresses?.some(({ number, time }) => number === attempt.id && time === Math.round(attempt.received)) ?? true) &&
    scope.allows(traceOf(attempt));

  for (let before = end; before > 0;) {
    scope.signal.throwIfAborted();
    const { attempts, reached } =
      consumer.lastId === null
        ? { attempts: [], reached: 0 }
        : await view.store.listing.looseAttempts(consumer.id, before, { outcomes, texts: query.texts }, ids);
    const step = [
      ...attempts.filter(({ id }) => !newer.has(id)),
      ...inMemory.filter(({ id }) => id >= reached && id < before),
    ];
    step.sort((one, other) => other.id - one.id);
    for await (const [attempt, content] of withContent(view, consumer, step.filter(mayMatch))) {
      const trace = { ...traceOf(attempt), contents: [content] };
      const message = messageIn(view, trace.contents) ?? {};
      if (query.texts && !query.matches(message, besidesOf(view, trace))) continue;
      const [time, { channel }] = [Math.round(attempt.received), consumer];
      yield { view, stream: '', number: attempt.id, time, channel, message, isJournalled: false, traces: [trace] };
    }
    before = reached;
  }
}
