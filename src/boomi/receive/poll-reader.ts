import { once } from 'node:events';
import { connecting, type Condition } from '../../core/health.js';
import { restoreMessage, type Message } from '../../core/message.js';
import type { Checkpoint } from '../../core/position.js';
import type { Journal } from '../../core/source/journal.js';
import { checkpointOnly, type Batch, type Reader, type Rereading, type SourceEvent } from '../../core/source/reader.js';
import type { Run } from '../../core/source/stream.js';
import { idOf } from '../../store/schema.js';
import type { PollFeed } from './poll-feed.js';

/** Gives a `boomi-in` node the polled messages. The journal has their only copy, so the place belongs to the subscription. */
export class PollReader implements Reader {
  private readonly streamId: string;

  constructor(private readonly feed: PollFeed) {
    this.streamId = idOf('boomi', feed.name.owner, feed.name.channel);
  }

  identify(): Promise<{ owner: string; channel: string; nodeId: string }> {
    return Promise.resolve({ ...this.feed.name, nodeId: '' });
  }

  condition(journal: Journal): Condition {
    return journal.streamOf(this.streamId)?.status ?? connecting;
  }

  async *read(from: Checkpoint | undefined, journal: Journal, signal: AbortSignal): AsyncGenerator<Batch> {
    const { feed, streamId } = this;
    const filling = { channel: feed.name.channel, from: { transport: 'poll', time: Date.now() }, feed };
    const own = await journal.join(streamId, filling);
    let at: Checkpoint = { stream: streamId, seq: own.state.first, ...from };
    for (yield checkpointOnly(at); ;) {
      // Messages that were moved here from another store come first.
      const stream = await journal.join(at.stream!);
      const runs = await stream.read<Message>(journal, at.seq!);
      const nextStream = stream === own ? undefined : streamId;
      for (const run of runs) {
        const { transport, time } = run.position;
        const events = eventsOf(run, stream.id);
        const checkpoint = (index: number): Checkpoint => ({
          stream: stream.id,
          seq: events[index]?.seq ?? run.seq + run.entries.length,
          nextStream,
          position: { transport, time },
        });
        yield { events, checkpoint };
        at = checkpoint(events.length);
      }
      if (at.seq! < stream.state.head) continue;
      if (stream === own) await once(stream, 'change', { signal });
      else yield checkpointOnly((at = { stream: streamId, seq: own.state.first, position: at.position }));
    }
  }

  async reread({ stream, from, to }: Rereading, journal: Journal): Promise<SourceEvent[]> {
    const events: SourceEvent[] = [];
    for await (const run of journal.search<Message>(stream, from, to)) events.push(...eventsOf(run, stream));
    return events.filter(({ seq }) => seq! >= from && seq! < to);
  }
}

/** An entry that has been erased is a marker. */
function eventsOf({ entries, seq, bytesEach: bytes, received: time }: Run<Message>, stream: string): SourceEvent[] {
  return entries.flatMap((entry, index) =>
    'marker' in entry ? [] : { message: restoreMessage(entry), key: undefined, bytes, time, stream, seq: seq + index },
  );
}
