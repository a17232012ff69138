/** What the admin routes answer. Types only, so that the editor can share them. */
import type { Health, JournalSize } from '../../core/health.js';
import type { Allocation } from '../../salesforce/catalogue/entries.js';

export interface RunningNode {
  id: string;
  type: string;
  name: string;
  subject: string;
  takesActions: boolean;
  health: Health;
}

export interface Journal {
  /** That of the `event-store`, or empty for the journal in the user directory. */
  id: string;
  /** Absent while the store does not answer. */
  size: JournalSize | undefined;
}

export interface RunningNodes {
  /** The runtime's clock, which the browser's may not match. */
  now: number;
  nodes: RunningNode[];
  journals: Journal[];
}

export type StoredPosition = Pick<Health, 'position' | 'positionExpiresAt'>;

export interface OrgAllocations {
  /** Those of the first config node that leads to the org. */
  id: string;
  name: string;
  allocations: Allocation[];
  /** When they were read, in epoch milliseconds. */
  readAt?: number | undefined;
  /** Why the newest reading has failed. */
  problem?: string | undefined;
}

export interface Topics {
  /** Absent without platform credentials. */
  topics?: { name: string; subscriptions: string[] }[];
}
