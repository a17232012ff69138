/** Properties that several node types have. */
import { SettingError } from '../../core/faults.js';
import { choice, requiredText, text, wholeNumber } from '../settings.js';
import type { Readers, Values } from './readers.js';

const mostKeepDays = 3650;

export const sourceProperties = {
  ack: ({ ack }) => choice(ack, 'Acknowledge', ['flow', 'manual', 'send']),
  maxInFlight: ({ maxInFlight }) =>
    wholeNumber(maxInFlight, 'Max in flight', { default: 1000, min: 1, max: 1_000_000 }),
} satisfies Readers;

export const outputProperties = {
  onError: ({ onError }) => choice(onError, 'On error', ['fail', 'log', 'ignore']),
  retryMs: ({ retryMs }) => wholeNumber(retryMs, 'Retry time', { default: 30_000, min: 0, max: 86_400_000 }),
} satisfies Readers;

/** For how long the journal keeps finished events. */
export function keepDays(values: Values): number {
  const given = text(values.keepDays, 'The number of days to keep events') || '7';
  // "1,000" may mean one or a thousand.
  const days = /^(\d+|\d*\.\d+|\d+,\d{1,2})$/.test(given) ? Number(given.replace(',', '.')) : NaN;
  if (days <= mostKeepDays) return days;
  throw new SettingError(`The number of days to keep events is "${given}", but must be from 0 to ${mostKeepDays}.`);
}

/** Where an output's channel or topic comes from. `label` is "Channel" or "Topic". */
export function destinationType(type: unknown, label: string): 'str' | 'msg' | 'env' {
  return choice(type, `${label} type`, ['str', 'msg', 'env']);
}

/** An output's channel or topic, where it is given as text and not by a message or a variable. */
export function fixedDestination(value: unknown, type: unknown, label: string): string | undefined {
  const kind = destinationType(type, label);
  const given = requiredText(value, label);
  return kind === 'str' ? given : undefined;
}
