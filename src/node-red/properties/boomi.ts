import { parseContentType } from '../../boomi/publish/content-type.js';
import { parseWebhookPath } from '../../boomi/receive/webhook-path.js';
import { bareToken } from '../../boomi/token.js';
import { type EnvironmentAddress, nameIn, parseTopicUrl, webAddress } from '../../boomi/topic-url.js';
import { SettingError } from '../../core/faults.js';
import { choice, requiredText, text } from '../settings.js';
import { fixedDestination, keepDays, outputProperties, sourceProperties } from './common.js';
import type { Readers, Values } from './readers.js';

const platformUser = (values: Values): string => text(values.platformUser, 'The platform user');

export const boomiEnvironmentProperties = {
  url: ({ url }) => parseTopicUrl(requiredText(url, 'The Boomi URL')),
  token: ({ token }) => bareToken(requiredText(token, 'The Boomi token'), 'The Boomi token'),
  platformUser,
  platformToken(values) {
    const isGiven = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '';
    const { platformUser: user, platformToken: token } = values;
    if (isGiven(user) === isGiven(token)) return text(token, 'The platform API token');
    throw new SettingError('Fill in both the platform user and its API token, or neither.');
  },
  platformUrl(values) {
    if (!platformUser(values)) return '';
    const origin = webAddress(text(values.platformUrl, 'The platform URL') || 'https://api.boomi.com')?.origin;
    if (!origin) throw new SettingError('The platform URL must look like https://api.boomi.com.');
    return origin;
  },
  keepDays,
} satisfies Readers;

/** Names can be checked only against the selected environment, whose address a caller may give as `address`. */
function named(typed: string, kind: 'topic' | 'subscription', { address }: Values): string {
  return address ? nameIn(typed, kind, address as EnvironmentAddress) : typed;
}

const receiveMode = ({ mode }: Values): 'webhook' | 'poll' => choice(mode, 'Mode', ['webhook', 'poll']);
const polls = (values: Values): boolean => receiveMode(values) === 'poll';

/** What the chosen mode does not use is ''. */
export const boomiInProperties = {
  mode: receiveMode,
  path: (values) => (polls(values) ? '' : parseWebhookPath(requiredText(values.path, 'Path'))),
  secret: (values) => (polls(values) ? '' : requiredText(values.secret, 'Secret').replace(/^Bearer\s+/i, '')),
  topic: (values) => (polls(values) ? named(requiredText(values.topic, 'Topic'), 'topic', values) : ''),
  subscription: (values) =>
    polls(values) ? named(requiredText(values.subscription, 'Subscription'), 'subscription', values) : '',
  ...sourceProperties,
} satisfies Readers;

const sendMode = ({ mode }: Values): 'multi' | 'single' => choice(mode, 'Mode', ['multi', 'single']);

export const boomiOutProperties = {
  mode: sendMode,
  contentType: (values) =>
    sendMode(values) === 'single' ? parseContentType(text(values.contentType, 'Content type')) : '',
  ...outputProperties,
  topic(values) {
    const name = fixedDestination(values.topic, values.topicType, 'Topic');
    return name && named(name, 'topic', values);
  },
} satisfies Readers;
