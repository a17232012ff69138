import type { Position, StreamName } from './feed.js';

export interface PositionKey extends StreamName {
  nodeId: string;
}

/** The sole right to read one stream for one node, and to write its position. */
export interface Claim {
  /** What was saved when the claim was granted. */
  readonly position: Position | undefined;
  /** Set when the position came from elsewhere, such as a deleted node; a sentence for the user. */
  readonly adopted: string | undefined;
  /** Aborted, with a ConnectionFault as the reason, once the right is or may be gone. Reading must then stop. */
  readonly lost: AbortSignal;
  /** For a right that runs out: true from that moment, which in a process that was frozen is before `lost` aborts. */
  lapsed?(): boolean;
  /** Resolves once durable; `undefined` forgets the position. One call at a time. Rejects with a ConnectionFault. */
  save(position: Position | undefined): Promise<void>;
  /** Never rejects, and never deletes the position. */
  release(): Promise<void>;
}

export interface ClaimOptions {
  signal: AbortSignal;
  /** Whether a node with this id is in the flows, even disabled. A position of any other node is an orphan. */
  nodeExists(nodeId: string): boolean;
  /** Called when another instance holds the claim. `claim` then waits until it is free. */
  onStandby(): void;
}

export interface PositionStore {
  /** Rejects with a ConnectionFault; its pace is `never` when what is stored is damaged. */
  claim(key: PositionKey, options: ClaimOptions): Promise<Claim>;
}
