/** What an output publishes. Its `content` may be costly to build, and is read only when an event is sent again. */
export interface Publishable {
  /** Equal only for equal events. */
  readonly content: string;
}

/** An output's view of the source event that a message belongs to. */
export interface Tracked {
  /** False once the source has given the event up unfinished: it closed, skipped it or gave it back. */
  readonly live: boolean;
  /** The event was acknowledged elsewhere and will not come again, so the message is on its own from here. */
  readonly finished: boolean;
  /**
   * The result of publishing equal content through this output on an earlier try of the event, if there was one. Each
   * remembered result answers once a try, so an event that yields the same content twice is published twice.
   */
  recall(outputId: string, item: Publishable): unknown;
  remember(outputId: string, item: Publishable, result: unknown): void;
}
