import { defaultPorts } from '../../simulator/sample-accounts.js';
import { choice, requiredText, wholeNumber } from '../settings.js';
import type { Readers } from './readers.js';

export const eventAckProperties = {
  action: ({ action }) => choice(action, 'Action', ['ack', 'retry']),
} satisfies Readers;

export const eventStoreProperties = {
  url: ({ url }) => requiredText(url, "The event-store's URL"),
} satisfies Readers;

const ports = { min: 0, max: 65535 };

export const eventSimulatorProperties = {
  port: ({ port }) => wholeNumber(port, 'Port', { ...ports, default: defaultPorts.port }),
  pubsubPort: ({ pubsubPort }) =>
    wholeNumber(pubsubPort, 'Pub/Sub port', { ...ports, default: defaultPorts.pubsubPort }),
} satisfies Readers;
