/** One store as one request sees it: its streams and consumers, and what those that run here have in memory. */
import type { ListedConsumer, ListedStream } from '../../store/listing.js';
import type { Store } from '../../store/store.js';
import type { Message } from '../message.js';
import type { Content, Live, SeenAttempt } from './live.js';

export interface RunningNode {
  nodeId: string;
  /** The channel, topic or path. */
  subject: string;
  /** Absent while it does not hold its place, as on standby. */
  live: Live | undefined;
}

export interface BrowsedStore {
  /** It is part of the ids of rows. */
  id: string;
  store: Store;
  nodes: readonly RunningNode[];
  /** The messages that wait at nodes, from what a sender has stored of an attempt. */
  copiesIn(flow: unknown): { nodeId: string; message: Message }[];
}

export interface ConsumerView extends Omit<ListedConsumer, 'stream' | 'seq'> {
  isOutbox: boolean;
  live: Live | undefined;
  /** The next entry that it will take. A deleted node has none. */
  place: { stream: string; seq: number } | undefined;
  inMemory: SeenAttempt[];
}

export interface View extends BrowsedStore {
  streams: ListedStream[];
  consumers: ConsumerView[];
}

/** Loading this much holds up the event loop for a few milliseconds. */
const bytesPerLoad = 400_000;

export async function viewOf(browsed: BrowsedStore): Promise<View> {
  const { store, nodes } = browsed;
  // Memory comes first: whatever has left it by then is in the store after the flush.
  const running = nodes.flatMap((node) => (node.live ? { ...node, live: node.live, ...node.live.look() } : []));
  await Promise.all(running.map(({ live }) => live.flush().catch(() => undefined)));
  const [listed, streams] = await Promise.all([store.listing.consumers(), store.listing.streams()]);
  const isLatest = ({ nodeId, saved }: ListedConsumer): boolean =>
    !listed.some((other) => other.nodeId === nodeId && (other.active || other.saved > saved));

  const consumers = listed.map((consumer): ConsumerView => {
    const here = running.find(({ live }) => live.consumerId === consumer.id);
    // The place in a Boomi subscription belongs to whichever node polls it.
    const nodeId = consumer.nodeId || (nodes.find(({ subject }) => subject === consumer.channel)?.nodeId ?? '');
    const goesOn = here || consumer.active || (isLatest(consumer) && store.options.nodeExists(nodeId));
    const { stream, seq } = here?.place ?? consumer;
    const node = here ?? nodes.find((each) => each.nodeId === nodeId);
    return {
      ...consumer,
      nodeId: here?.nodeId ?? nodeId,
      channel: (goesOn && node?.subject) || consumer.channel,
      isOutbox: consumer.owner === 'outbox',
      live: here?.live,
      place: goesOn && stream ? { stream, seq: seq ?? 0 } : undefined,
      inMemory: here?.attempts ?? [],
    };
  });
  return { ...browsed, streams, consumers };
}

/** Gives the attempts in order, each with its content. Those whose row has gone meanwhile are left out. */
export async function* withContent(
  { store }: View,
  consumer: ConsumerView,
  attempts: readonly SeenAttempt[],
): AsyncGenerator<[SeenAttempt, Content]> {
  for (let start = 0, end = 0; start < attempts.length; start = end) {
    for (let bytes = 0; end < attempts.length && bytes < bytesPerLoad;) bytes += attempts[end++]!.bytes;
    const some = attempts.slice(start, end);
    const ids = some.flatMap(({ id, content }) => (content ? [] : id));
    const loaded = ids.length > 0 ? await store.listing.dataOf<Content>(consumer.id, ids) : undefined;
    for (const attempt of some) {
      const content = attempt.content?.() ?? loaded?.get(attempt.id);
      if (content) yield [attempt, content];
    }
  }
}
