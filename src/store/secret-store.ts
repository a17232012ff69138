import { join } from 'node:path';
import { readIfPresent, writeDurably } from './durable-file.js';
import { ConnectionFault, messageOf } from '../core/faults.js';

export interface SecretSlot {
  read(): Promise<string | undefined>;
  write(sealed: string): Promise<void>;
}

/** Keeps secrets that change at run time, which Node-RED's credentials cannot. It sees them only encrypted. */
export interface SecretStore {
  /** Runs `work` while nobody else can use this secret. What it wrote is durable once the result resolves. */
  withLock<T>(name: string, work: (slot: SecretSlot) => Promise<T>): Promise<T>;
}

/** The last in line for each file. It outlives any one node, since a node's successor can start before it has closed. */
const queues = new Map<string, Promise<unknown>>();

export class FileSecrets implements SecretStore {
  constructor(private readonly folder: string) {}

  withLock<T>(name: string, work: (slot: SecretSlot) => Promise<T>): Promise<T> {
    const path = join(this.folder, `${name}.json`);
    const fail = (error: unknown): never => {
      const message = `The sign-in cannot be kept in ${this.folder}: ${messageOf(error)}`;
      throw new ConnectionFault(message, { code: 'STORE_FAILED', pace: 'soon' });
    };
    const slot: SecretSlot = {
      read: () => readIfPresent(path).catch(fail),
      write: (sealed) => writeDurably(path, sealed).catch(fail),
    };
    const result = (queues.get(path) ?? Promise.resolve()).then(() => work(slot));
    queues.set(
      path,
      result.then(
        () => undefined,
        () => undefined,
      ),
    );
    return result;
  }
}
