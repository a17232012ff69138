/** A feed receives from a service and appends to the journal. */
import type { Position } from '../position.js';

export type NoticeType = 'gap' | 'undecodable' | 'snapshot' | 'allocation' | 'stalled' | 'position' | 'transport';

export interface Notice {
  type: NoticeType;
  message: string;
  /** Warnings are logged too, so that an unwired output hides nothing. */
  warning: boolean;
  details?: Record<string, unknown>;
}

/** The journal's side of one connection. Once that has ended, only `append` and `flush` still count. */
export interface Sink<P extends Position = Position, E = unknown> {
  /** Green from here on. `label` is shown in the status, and `channel` is the name as the service spells it. */
  subscribed(label: string, channel?: string): void;
  /** Nothing older than the present is left to come. */
  caughtUp(): void;
  /** Fixes the place at which a new stream begins. */
  begin(position: P): void;
  /** Takes entries, in channel order, with their size and the position after them. They are plain data, and never change. */
  append(entries: readonly E[], bytes: number, position: P): void;
  /** The service has counted this many deliveries against an allocation. */
  delivered(count: number): void;
  /** Resolves when all that was appended is durable. */
  flush(): Promise<void>;
  /** Resolves when the journal can take more. Rejects on abort. */
  ready(signal: AbortSignal): Promise<void>;
  notice(notice: Notice): void;
}

export interface Feed<P extends Position = Position, E = unknown> {
  /**
   * One connection, from just after `from`. It never reconnects by itself: it rejects with a ConnectionFault, or resolves
   * if it let go on purpose, and is then called again once the journal is ready. On abort it cleans up and settles quickly.
   */
  run(from: P, sink: Sink<P, E>, signal: AbortSignal): Promise<void>;
}
