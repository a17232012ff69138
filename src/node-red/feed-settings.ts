import type { FeedSettings } from '../salesforce/streaming/salesforce-feed.js';
import { readAll, type Values } from './properties/readers.js';
import { salesforceInProperties } from './properties/salesforce-in.js';

/** What the feed needs of a `salesforce-in` node's properties. */
export function feedSettings(config: Values): FeedSettings {
  const { channel, transport, start, replayId, onExpired, fullRecord, pushTopic } = readAll(
    salesforceInProperties,
    config,
  );
  return { channel, transport, start: start === 'replayId' ? replayId! : start, onExpired, fullRecord, pushTopic };
}
