import { setTimeout as sleep } from 'node:timers/promises';
import type { SecretStore } from '../../store/secret-store.js';
import { grantName, openGrant, sealGrant, signInAgain, type Grant } from './grant.js';

export interface GrantStores {
  /** Its lock guards each renewal, and no token is used before it is kept there. */
  main: SecretStore;
  /** This machine's files while `main` is a database, so that a sign-in survives the move to a database and back. */
  spare?: SecretStore | undefined;
  /** Where `main` is this machine's files: a database that no node selects, if it has the sign-in. */
  elsewhere?: (name: string, hasFile: boolean) => Promise<SecretStore | undefined>;
}

/** Renewed grants that the main store has not taken yet. Each may be the only copy, so it must outlive a deploy. */
const unsaved = new Map<string, Grant>();
/** The names of those that are being offered to it again and again. */
const offered = new Set<string>();
const offerMs = 1000;

/** One sign-in, wherever its newest copy is. */
export class SavedGrant {
  private readonly name: string;

  constructor(
    private readonly tokenKey: string,
    private readonly stores: () => GrantStores,
  ) {
    this.name = grantName(tokenKey);
  }

  /** Runs `change` under the lock, and resolves once its result is durable. `shared` is true with a database. */
  async update(change: (grant: Grant, shared: boolean) => Promise<Grant> | Grant): Promise<Grant> {
    try {
      return await this.updateOnce(change);
    } finally {
      if (unsaved.has(this.name) && !offered.has(this.name)) void this.offerUntilSaved();
    }
  }

  /** Other instances, and this one after a restart, need the token even if nothing here logs in again. */
  private async offerUntilSaved(): Promise<void> {
    offered.add(this.name);
    while (unsaved.has(this.name)) {
      await sleep(offerMs, undefined, { ref: false });
      if (unsaved.has(this.name)) await this.updateOnce((grant) => grant).catch(() => undefined);
    }
    offered.delete(this.name);
  }

  private async locate(): Promise<GrantStores> {
    const stores = this.stores();
    const { main, elsewhere } = stores;
    if (!elsewhere) return stores;
    const hasFile = await main
      .withLock(this.name, async (slot) => (await slot.read()) !== undefined)
      .catch(() => false);
    const database = await elsewhere(this.name, hasFile);
    return database ? { main: database, spare: main } : stores;
  }

  private async updateOnce(change: (grant: Grant, shared: boolean) => Promise<Grant> | Grant): Promise<Grant> {
    const { name, tokenKey } = this;
    const { main, spare } = await this.locate();
    const open = (sealed: string | undefined): Grant | undefined =>
      sealed === undefined ? undefined : openGrant(sealed, tokenKey);
    const kept = await main.withLock(name, async (slot) => {
      const stored = open(await slot.read());
      const spared = await spare?.withLock(name, async (file) => open(await file.read())).catch(() => undefined);
      const before = newest([stored, spared, unsaved.get(name)]);
      const grant = await change(before, spare !== undefined);
      if (grant.renewals > before.renewals) unsaved.set(name, grant);
      if (grant.renewals !== spared?.renewals) {
        const copy = { ...grant, renewer: undefined };
        await spare?.withLock(name, (file) => file.write(sealGrant(copy, tokenKey))).catch(() => undefined);
      }
      if (grant !== stored) await slot.write(sealGrant(grant, tokenKey));
      return grant;
    });
    if (kept.renewals >= (unsaved.get(name)?.renewals ?? 0)) unsaved.delete(name);
    return kept;
  }
}

/** Of equal copies, the first. */
function newest(copies: (Grant | undefined)[]): Grant {
  const [grant] = copies.filter((copy) => copy !== undefined).sort((one, other) => other.renewals - one.renewals);
  if (!grant) throw signInAgain('No saved sign-in was found in the user directory or an event-store.');
  return grant;
}
