import { earliest, lagOf, type Delays, type Health } from '../health.js';
import type { OutboxMessage } from './outbox-message.js';
import type { OutboxRows } from './outbox-rows.js';

/** An output's health, with the messages that wait in the store. */
export function withOutbox(health: Health, rows: OutboxRows | undefined): Health {
  const waiting = rows?.waiting.size ?? 0;
  const parked = rows?.parked.parkedCount ?? 0;
  const isFailing = health.level === 'failing';
  const retrying = isFailing ? health.inFlight : 0;
  const counts = { waiting, working: health.inFlight - retrying, retrying, parked, unconfirmed: 0 };
  const totals = health.totals && { ...health.totals, skipped: rows?.skipped ?? 0 };
  const own = { ...health, inFlight: health.inFlight + waiting, totals, counts };
  const trouble = rows?.fault?.message ?? rows?.refusal;
  if (trouble) {
    const level = isFailing || waiting > 0 || rows!.unsaved.size > 0 ? 'failing' : 'waiting';
    return { ...own, level, state: 'cannot store', detail: `${trouble} ${isFailing ? health.detail : ''}`.trim() };
  }
  if (rows?.awaitsOlder && waiting > 0)
    return {
      ...own,
      level: 'waiting',
      state: 'taking over',
      detail: 'Older messages of a stopped instance go first.',
    };
  return parked > 0 && !isFailing
    ? { ...own, level: 'waiting', state: `${parked} parked`, detail: health.lastError?.message }
    : own;
}

export async function delaysOf(
  health: Health,
  rows: OutboxRows | undefined,
  inMemory: ReadonlySet<OutboxMessage>,
): Promise<Delays> {
  const { lagMs = 0, nextTryAt } = health;
  let active = Date.now() - lagMs;
  for (const { received, parkings } of inMemory) if (parkings === 0) active = Math.min(active, received);
  let firstStored: number | undefined;
  for (const [id] of rows?.waiting.lists.values() ?? []) firstStored = earliest(firstStored, id);
  const { firstParked, nextDue } = rows?.parked.outlook() ?? {};
  const hasActive = lagMs > 0 || inMemory.size > 0;
  const [stored, parked] = await Promise.all([rows?.receivedAt(firstStored), rows?.receivedAt(firstParked)]);
  return {
    ...lagOf(earliest(hasActive ? active : undefined, stored), parked),
    nextTryAt: earliest(nextTryAt, nextDue),
  };
}
