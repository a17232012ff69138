import type { ReaderSettings } from '../salesforce/streaming/reader.js';
import { readAll, type Values } from './properties/readers.js';
import { salesforceInProperties } from './properties/salesforce-in.js';

/** What the reader needs of a `salesforce-in` node's properties. */
export function feedSettings(config: Values): ReaderSettings {
  const { channel, transport, start, replayId, onExpired, fullRecord, pushTopic } = readAll(
    salesforceInProperties,
    config,
  );
  return { channel, transport, start: start === 'replayId' ? replayId! : start, onExpired, fullRecord, pushTopic };
}
