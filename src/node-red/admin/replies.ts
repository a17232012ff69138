/** What the admin routes answer. Types only, so that the editor can share them. */
import type { Health } from '../../core/health.js';
import type { Allocation } from '../../salesforce/catalogue/entries.js';

export interface RunningNode {
  id: string;
  type: string;
  name: string;
  subject: string;
  takesActions: boolean;
  health: Health;
}

export interface RunningNodes {
  /** The runtime's clock, which the browser's may not match. */
  now: number;
  nodes: RunningNode[];
}

export type StoredPosition = Pick<Health, 'position' | 'positionExpiresAt'>;

export interface OrgAllocations {
  id: string;
  allocations: Allocation[];
  problem?: string;
}

export interface Topics {
  /** Absent without platform credentials. */
  topics?: { name: string; subscriptions: string[] }[];
}
