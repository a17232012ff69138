/** The messages between the engine and its worker. Replies come in the order of the requests. */
import type { Statement } from '../engine.js';

/** The path of a database that has no file. */
export const inMemory = ':memory:';

export type Request =
  | { kind: 'query'; statement: Statement }
  | { kind: 'transact'; statements: readonly Statement[]; guard: Statement | undefined }
  | { kind: 'script'; text: string }
  /** The file stays locked, and its next user finds it as if it had been opened afresh. */
  | { kind: 'rest' }
  | { kind: 'close' };

export interface Reply {
  result?: unknown;
  error?: string;
}
