import type { Consumer } from '../../store/consumer.js';
import type { ConsumerName } from '../../store/consumers.js';
import type { Journal } from './journal.js';
import type { Window } from './window.js';

/** What a source has while it holds its lease. */
export interface Session {
  readonly name: ConsumerName;
  readonly consumer: Consumer;
  readonly journal: Journal;
  readonly window: Window;
  readonly ended: AbortController;
  /** Its first checkpoint is saved, so a crash loses nothing. */
  established: boolean;
}
