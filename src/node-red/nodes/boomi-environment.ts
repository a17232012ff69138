import type { Node, NodeAPI, NodeDef } from 'node-red';
import { Environment } from '../../boomi/environment.js';
import type { PlatformSettings } from '../../boomi/platform.js';
import { bareToken } from '../../boomi/token.js';
import { parseTopicUrl, webAddress } from '../../boomi/topic-url.js';
import { SettingError } from '../../core/faults.js';
import { lend, type Loan } from '../lending.js';
import { networkOf } from '../network-settings.js';
import { timingsOf } from '../runtime.js';
import { requiredText, text } from '../settings.js';

type Fields = Record<string, unknown>;

export interface EnvironmentNode extends Node<Fields> {
  /** Throws the node's SettingError, if it has one. */
  borrow(): Loan<{ environment: Environment }>;
}

/** The environment that a node's values describe, deployed or not. Whoever asks for it closes it. */
export function environmentOf(RED: NodeAPI, config: Fields, credentials: Fields): Environment {
  const settings = {
    url: parseTopicUrl(requiredText(config.url, 'The Boomi URL')),
    token: bareToken(requiredText(credentials.token, 'The Boomi token'), 'The Boomi token'),
    platform: platformSettings(config, credentials),
  };
  return new Environment(settings, networkOf(RED, config), timingsOf(RED));
}

function platformSettings(config: Fields, credentials: Fields): PlatformSettings | undefined {
  const user = text(credentials.platformUser, 'The platform user');
  const token = text(credentials.platformToken, 'The platform API token');
  if (!user && !token) return undefined;
  if (!user || !token) throw new SettingError('Fill in both the platform user and its API token, or neither.');
  const origin = webAddress(text(config.platformUrl, 'The platform URL') || 'https://api.boomi.com')?.origin;
  if (!origin) throw new SettingError('The platform URL must look like https://api.boomi.com.');
  return { origin, user: `BOOMI_TOKEN.${user.replace(/^BOOMI_TOKEN\./i, '')}`, token };
}

export function register(RED: NodeAPI): void {
  function BoomiEnvironment(this: EnvironmentNode, config: NodeDef & Fields): void {
    RED.nodes.createNode(this, config);
    this.borrow = lend(
      this,
      () => ({ environment: environmentOf(RED, config, this.credentials ?? {}) }),
      ({ environment }) => environment.close(),
    );
  }

  RED.nodes.registerType<EnvironmentNode, NodeDef & Fields, object, Fields>('boomi-environment', BoomiEnvironment, {
    credentials: { token: { type: 'password' }, platformUser: { type: 'text' }, platformToken: { type: 'password' } },
  });
}
