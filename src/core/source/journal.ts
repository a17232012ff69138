import type { Store } from '../../store/store.js';
import { earliest } from '../health.js';
import type { Position } from '../position.js';
import type { Feed } from './feed.js';
import { runOf, Stream, type Run, type StreamStatus } from './stream.js';
import { Subscription, type Subscriber } from './subscription.js';

export interface JournalListener extends Pick<Subscriber, 'onNotice' | 'onFault' | 'onLost' | 'onShared'> {
  /** The status of a stream may have changed. */
  onChange: () => void;
}

export interface Filling {
  channel: string;
  /** Where the subscription starts, if the stream is new. */
  from: Position;
  feed: Feed;
  isComplete?: Subscriber['isComplete'];
}

/** A stream that the sources of one process share. */
interface Shared {
  stream: Stream;
  loaded: Promise<void>;
  subscription: Subscription | undefined;
  users: number;
}

const sharedStreams = new WeakMap<Store, Map<string, Shared>>();

/** One source's use of the journal: the streams that it has joined. */
export class Journal {
  private readonly shared: Map<string, Shared>;
  private readonly joined = new Map<string, { shared: Shared; subscriber?: Subscriber }>();

  constructor(
    readonly store: Store,
    private readonly keepMs: number,
    readonly listener: JournalListener,
  ) {
    sharedStreams.set(store, (this.shared = sharedStreams.get(store) ?? new Map<string, Shared>()));
  }

  streamOf(id: string | undefined): Stream | undefined {
    return this.joined.get(id ?? '')?.shared.stream;
  }

  /** What the source's subscriptions say of themselves, wherever they run. */
  get statuses(): StreamStatus[] {
    return [...this.joined.values()].flatMap(({ shared, subscriber }) => (subscriber && shared.stream.status) ?? []);
  }

  /** When a subscription that has failed in this process connects again. */
  get nextTryAt(): number | undefined {
    return earliest(...[...this.joined.values()].map(({ shared }) => shared.subscription?.nextTryAt));
  }

  /** With `filling`, the stream is created if need be and a subscription fills it. Joining again changes nothing. */
  async join(id: string, filling?: Filling): Promise<Stream> {
    const known = this.streamOf(id);
    if (known) return known;
    if (filling) await this.store.streams.create(id, filling.channel, this.keepMs, filling.from);
    let shared = this.shared.get(id);
    if (!shared) {
      const stream = new Stream(this.store, id);
      this.shared.set(id, (shared = { stream, loaded: stream.load(), subscription: undefined, users: 0 }));
    }
    const { stream } = shared;
    const membership: { shared: Shared; subscriber?: Subscriber } = { shared };
    shared.users++;
    this.joined.set(id, membership);
    stream.on('change', this.listener.onChange);
    await shared.loaded.catch(async (error: unknown) => {
      await this.leave(id);
      throw error;
    });
    if (filling) {
      membership.subscriber = { ...this.listener, feed: filling.feed, isComplete: filling.isComplete };
      (shared.subscription ??= new Subscription(stream)).add(membership.subscriber);
    }
    return stream;
  }

  async leave(id: string): Promise<void> {
    const { shared, subscriber } = this.joined.get(id) ?? {};
    if (!shared) return;
    const { stream, subscription } = shared;
    this.joined.delete(id);
    stream.readers.delete(this);
    stream.off('change', this.listener.onChange);
    if (--shared.users === 0) this.shared.delete(id);
    const removing = subscriber && subscription?.remove(subscriber);
    if (subscription?.isEmpty) shared.subscription = undefined;
    await removing;
  }

  /** Leaves every stream but these. */
  async keepOnly(...ids: (string | undefined)[]): Promise<void> {
    await Promise.all([...this.joined.keys()].filter((id) => !ids.includes(id)).map((id) => this.leave(id)));
  }

  /** Resolves when all that the source can have read is durable. */
  async flush(): Promise<void> {
    for (const { shared } of this.joined.values()) await shared.stream.flush?.();
  }

  retryNow(): void {
    for (const { shared } of this.joined.values()) shared.subscription?.retryNow();
  }

  /** The runs with entries from `from` up to `to`. With `texts`, runs that hold none of them may be left out. */
  async *search<E>(id: string, from: number, to: number, texts?: readonly string[]): AsyncGenerator<Run<E>> {
    await this.flush();
    const head = (await this.store.streams.state(id))?.head ?? 0;
    for await (const batch of this.store.streams.search(id, from, Math.min(to, head), texts)) {
      yield runOf<E>(this.store, batch);
    }
  }
}
