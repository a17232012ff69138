import type { Node } from 'node-red';
import { messageOf } from '../core/faults.js';
import { onClose } from './runtime.js';

/** `release` must be called once its user has closed, or failed to start. Calling it again does nothing. */
export type Acquired<T> = T & { release: () => void };

/** `start` must see to it that the resource is released on closing. If it throws, that is done here. */
export function startWith<T>(acquired: Acquired<T>, start: (acquired: Acquired<T>) => void): void {
  try {
    start(acquired);
  } catch (error) {
    acquired.release();
    throw error;
  }
}

/**
 * Makes a config node's `acquire` function. Node-RED closes a config node without waiting for its users, which still
 * need its connections to say goodbye; so the resource is closed only when all have released it. If `open` throws, each
 * user gets that error.
 */
export function share<T extends object>(
  node: Node,
  open: () => T,
  close: (resource: T) => Promise<void>,
): () => Acquired<T> {
  let resource: T;
  try {
    resource = open();
  } catch (error) {
    node.error(messageOf(error));
    return () => {
      throw error;
    };
  }

  const uses = new Set<Promise<void>>();
  onClose(node, async () => {
    while (uses.size > 0) await Promise.all(uses);
    await close(resource);
  });
  return () => {
    let end: () => void;
    const use = new Promise<void>((resolve) => (end = resolve));
    uses.add(use);
    const release = (): void => {
      uses.delete(use);
      end();
    };
    return { ...resource, release };
  };
}
