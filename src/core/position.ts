/** A place in a service's channel. It is stored as JSON; the core reads only these fields, and a feed may add its own. */
export interface Position {
  transport: string;
  /** The server's time at this place, in epoch milliseconds. */
  time: number;
  /** As users see it. Absent where only the time is known. */
  replayId?: string;
}

/** Where a source goes on reading. It is stored as JSON, and a reader may add fields of its own. */
export interface Checkpoint {
  /** The next entry to read in the journal. Both are absent while that place has yet to be found. */
  stream?: string;
  seq?: number;
  /** The stream that the source moves to after this one. */
  nextStream?: string;
  /** The place in the service's channel, as users are shown it. */
  position?: Position;
}
