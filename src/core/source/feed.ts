/** What a source of events must provide, and what the delivery core gives it in return. */

/** A place in a stream. The core stores it as JSON and reads only these fields; a feed may add its own. */
export interface Position {
  transport: string;
  /** The server's time at this place, in epoch milliseconds. */
  time: number;
  /** As users see it. Absent where only the time is known. */
  replayId?: string;
}

export type Message = Record<string, unknown>;

/** One message for the flow, kept in a form that the flow cannot change. */
export interface SourceEvent<P extends Position = Position> {
  /** Events with one key never race each other through the flow. */
  readonly key: string | undefined;
  /** About how much memory it keeps alive. */
  readonly bytes: number;
  /** It must enter the window together with the event before it: the rest of a merged event or of a replay id. */
  readonly joinsPrevious: boolean;
  /** A new message on each call, sharing no object with an earlier one. */
  message(redelivered: boolean): Message;
  /** Where to resume to get everything after this event; undefined if the stream cannot resume here. Called rarely. */
  position(): P | undefined;
  /** Set where the sender waits for the outcome and sends again by itself. The core then never resends the event. */
  readonly reply?: Reply;
}

export interface Reply {
  /** Called once: without an error when the flow has finished, with one when it failed or the source closed. */
  settle(error?: Error): void;
  /** Aborted when the sender stops waiting. */
  readonly abandoned: AbortSignal;
}

export type NoticeType = 'gap' | 'undecodable' | 'snapshot' | 'allocation' | 'stalled' | 'position' | 'transport';

export interface Notice {
  type: NoticeType;
  message: string;
  /** Warnings are logged too, so that an unwired output hides nothing. */
  warning: boolean;
  details?: Record<string, unknown>;
}

/** The core's side of one connection. Calls made after that connection has ended are ignored. */
export interface Sink<P extends Position = Position> {
  /** Green from here on. `label` is shown in the status, such as "Pub/Sub" or "snapshot 40%"; call again to change it. */
  subscribed(label: string): void;
  /** Yellow until the next `subscribed`: the feed is not subscribed, on purpose. */
  waiting(reason: string): void;
  /** Takes every event, in channel order, however full the window is. */
  push(events: readonly SourceEvent<P>[]): void;
  /** Moves the position without an event. It is saved once everything pushed before it is finished. */
  advance(position: P): void;
  /** Writes what is finished to the store now, such as the starting place of a first subscription. */
  flush(): Promise<void>;
  /** How many more events the window wants now: 0 when it is full in count or bytes, paused or not wired. */
  room(): number;
  /** Resolves when the window is at most half full, or has had some room for a while. Rejects on abort. */
  waitForRoom(signal: AbortSignal): Promise<void>;
  notice(notice: Notice): void;
}

/** Positions are kept apart by these, and by node. */
export interface StreamName {
  /** Whose stream it is, such as a Salesforce org id. */
  owner: string;
  channel: string;
}

export interface Feed<P extends Position = Position> {
  /** May log in. Called before each connection, since the same settings can come to mean another org. */
  identify(signal: AbortSignal): Promise<StreamName>;
  /**
   * One connection, from just after `from` (the last position received, or else the saved one), or from the node's
   * start setting when there is none. It never reconnects by itself: it rejects with a ConnectionFault, or resolves if
   * it let go on purpose, and is then called again once the window has room. On abort it cleans up and settles quickly.
   */
  run(from: P | undefined, sink: Sink<P>, signal: AbortSignal): Promise<void>;
}
