import { publishableChannel } from '../../salesforce/publish/publishable.js';
import { type Transport, transports } from '../../salesforce/publish/transport-choice.js';
import { choice } from '../settings.js';
import { fixedDestination, outputProperties } from './common.js';
import type { Readers, Values } from './readers.js';

const transport = (values: Values): Transport => choice(values.transport, 'Transport', transports);

export const salesforceOutProperties = {
  transport,
  ...outputProperties,
  channel(values) {
    const name = fixedDestination(values.channel, values.channelType, 'Channel');
    return name && publishableChannel(name, transport(values));
  },
} satisfies Readers;
