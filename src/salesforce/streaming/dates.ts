/** How far the dates of events can be believed. A Pub/Sub client sets a platform event's date itself, to anything. */
import type { Timings } from '../../core/timings.js';
import { retentionMsOf, type Channel } from '../channel.js';

export interface Credible {
  /** Salesforce retains nothing older. */
  from: number;
  /** How much older than an event ahead of it an event can be. */
  lateMs: number;
  /** How far a date can be ahead of our reading of Salesforce's clock. */
  earlyMs: number;
  /** Whether only Salesforce dates the channel's events. */
  bySalesforce: boolean;
}

export function datedBySalesforce(channel: Channel): boolean {
  return channel.kind !== 'platformEvent';
}

export function credibleDates(channel: Channel, now: number, timings: Timings): Credible {
  return {
    // Salesforce can be late in purging, and a transaction dates its events before it commits.
    from: now - 2 * retentionMsOf(channel),
    lateMs: timings.stampMarginMs,
    earlyMs: timings.timeMarginMs,
    bySalesforce: datedBySalesforce(channel),
  };
}

/** When the events of one response can have been published, by Salesforce's clock. */
export interface Period {
  /** The time of the position before them. */
  readonly notBefore: number;
  /** When they arrived. */
  readonly time: number;
  /** A date after this is false. */
  readonly credibleUntil: number;
}

/** The position's time after an event. A false date leaves it as it was, since a backlog may lie behind the event. */
export function timeAfter(date: number, { notBefore, time, credibleUntil }: Period): number {
  return Math.min(time, date > credibleUntil ? notBefore : Math.max(notBefore, date));
}

/** The last moment before anything that happens at `time` or later, since commit times can be cut to whole seconds. */
export function beforeSecondOf(time: number): number {
  return time - (time % 1000) - 1;
}
