import { createRequire } from 'node:module';

const { version } = createRequire(__filename)('../../package.json') as { version: string };

/** Names this package in the services' logs. Some firewalls refuse a request without one. */
export const userAgent = `node-red-salesforce-boomi/${version}`;
