/** Node-RED's TLS config node reads its certificates only when it is deployed. This reads them from its dialog's values. */
import { readFileSync } from 'node:fs';
import type { NodeAPI } from 'node-red';
import { messageOf, SettingError } from '../../core/faults.js';
import { text } from '../settings.js';
import { type Values, withEnvironment } from './deployed.js';

interface TlsDraft {
  id: string;
  config: Values;
  credentials: Values;
}

const label = 'The selected TLS config node';
const pemParts = ['ca', 'cert', 'key'];

function fileAt(path: unknown): Buffer | undefined {
  const given = text(path, label);
  try {
    return given ? readFileSync(given) : undefined;
  } catch (error) {
    throw new SettingError(`${label} names a file that cannot be read: ${messageOf(error)}`);
  }
}

/** `certType` came with Node-RED 5. As in the node itself, one path puts all uploaded certificates out of use. */
function certificatesOf(RED: NodeAPI, { id, config, credentials }: TlsDraft): Values {
  if (config.certType === 'pfx') {
    return { pfx: fileAt(config.p12) ?? Buffer.from(text(credentials.p12data, label), 'base64') };
  }
  const hasPaths = pemParts.some((part) => text(config[part], label));
  const read = (part: string): unknown => {
    if (config.certType !== 'env') return hasPaths ? fileAt(config[part]) : credentials[`${part}data`];
    const name = config[`${part}Env`] as string | undefined;
    return name && text(withEnvironment(RED, id, { value: `\${${name}}` }).value, label);
  };
  return Object.fromEntries(pemParts.map((part) => [part, read(part) || undefined]));
}

/** What `networkOf` uses of a running TLS config node. */
export function tlsNodeOf(RED: NodeAPI, draft: TlsDraft): Values {
  const certificates = certificatesOf(RED, draft);
  if (Boolean(certificates.cert) !== Boolean(certificates.key)) {
    throw new SettingError(`${label} needs both a certificate and its private key, or neither.`);
  }
  const passphrase = draft.credentials.passphrase || undefined;
  const options = { ...certificates, passphrase, rejectUnauthorized: draft.config.verifyservercert };
  return { valid: true, addTLSOptions: () => options };
}
