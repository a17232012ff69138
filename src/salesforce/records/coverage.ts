/** What the user can read of an object, and how a checkpoint remembers that. */
import { createHash } from 'node:crypto';
import type { Loaded } from '../streaming/position.js';

export interface Coverage {
  fields: readonly string[];
  /** Whether queries find all its records. */
  seesAll: boolean;
}

/** A checkpoint is written ten times a second, and an object can have 800 long names. */
const hashLength = 6;

function hashOf(field: string): string {
  return createHash('sha256').update(field.toLowerCase()).digest('base64url').slice(0, hashLength);
}

export function loadedOf({ fields, seesAll }: Coverage): Loaded {
  return { fields: fields.map(hashOf).join(''), ...(!seesAll && { partial: true }) };
}

export function fieldsBeyond(loaded: Loaded, { fields }: Coverage): string[] {
  const hashes = new Set(loaded.fields.match(new RegExp(`.{${hashLength}}`, 'g')));
  return fields.filter((field) => !hashes.has(hashOf(field)));
}
