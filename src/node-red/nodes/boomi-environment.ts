import type { Node, NodeAPI, NodeDef } from 'node-red';
import { Environment } from '../../boomi/environment.js';
import { share, type Acquired } from '../sharing.js';
import { networkOf } from '../network-settings.js';
import { boomiEnvironmentProperties } from '../properties/boomi.js';
import { readAll } from '../properties/readers.js';
import { timingsOf } from '../runtime.js';

type Fields = Record<string, unknown>;

export interface EnvironmentNode extends Node<Fields> {
  /** Throws the node's SettingError, if it has one. */
  acquire(): Acquired<{ environment: Environment }>;
}

/** The environment that a node's values describe, deployed or not. Whoever asks for it closes it. */
export function environmentOf(RED: NodeAPI, config: Fields, credentials: Fields): Environment {
  const { url, token, platformUrl, platformUser, platformToken } = readAll(boomiEnvironmentProperties, {
    ...config,
    ...credentials,
  });
  const user = `BOOMI_TOKEN.${platformUser.replace(/^BOOMI_TOKEN\./i, '')}`;
  const platform = platformUser ? { origin: platformUrl, user, token: platformToken } : undefined;
  return new Environment({ url, token, platform }, networkOf(RED, config), timingsOf(RED));
}

export function register(RED: NodeAPI): void {
  function BoomiEnvironment(this: EnvironmentNode, config: NodeDef & Fields): void {
    RED.nodes.createNode(this, config);
    this.acquire = share(
      this,
      () => ({ environment: environmentOf(RED, config, this.credentials ?? {}) }),
      ({ environment }) => environment.close(),
    );
  }

  RED.nodes.registerType<EnvironmentNode, NodeDef & Fields, object, Fields>('boomi-environment', BoomiEnvironment, {
    credentials: { token: { type: 'password' }, platformUser: { type: 'text' }, platformToken: { type: 'password' } },
  });
}
