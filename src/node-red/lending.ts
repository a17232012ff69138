import type { Node } from 'node-red';
import { messageOf } from '../core/faults.js';
import { onClose } from './runtime.js';

/** `release` must be called once the borrower has closed, or failed to start. Calling it again does nothing. */
export type Loan<T> = T & { release: () => void };

/** `start` must see to it that the loan is released on closing. If it throws, the loan is released here. */
export function startWith<T>(loan: Loan<T>, start: (loan: Loan<T>) => void): void {
  try {
    start(loan);
  } catch (error) {
    loan.release();
    throw error;
  }
}

/**
 * Makes a config node's `borrow` function. Node-RED closes a config node without waiting for its users, which still
 * need its connections to say goodbye; so what it lends is closed only when every loan is back. If `open` throws, each
 * borrower gets that error.
 */
export function lend<T extends object>(node: Node, open: () => T, close: (lent: T) => Promise<void>): () => Loan<T> {
  let lent: T;
  try {
    lent = open();
  } catch (error) {
    node.error(messageOf(error));
    return () => {
      throw error;
    };
  }

  const loans = new Set<Promise<void>>();
  onClose(node, async () => {
    while (loans.size > 0) await Promise.all(loans);
    await close(lent);
  });
  return () => {
    let giveBack: () => void;
    const loan = new Promise<void>((resolve) => (giveBack = resolve));
    loans.add(loan);
    const release = (): void => {
      loans.delete(loan);
      giveBack();
    };
    return { ...lent, release };
  };
}
