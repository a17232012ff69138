import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { asConnectionFault } from '../../core/faults.js';
import type { Position } from '../../core/source/feed.js';
import { describeAdoption, type FilePositions } from '../file-positions.js';
import type { Claim, ClaimOptions, PositionKey, PositionStore } from '../../core/source/position-store.js';
import type { Timings } from '../../core/timings.js';
import type { Database } from './database.js';
import { Lease } from './lease.js';
import { positionIn, PositionRow, type Stored } from './position-row.js';

const triesPerLease = 20;

/** Positions that several instances share. Each is read by one of them at a time, under a lease. */
export class PostgresPositions implements PositionStore {
  private readonly instance = randomUUID();
  /** The keys that this instance holds or is asking for. */
  private readonly busy = new Set<string>();

  /** `files` is where this machine kept positions before, if it has such a place. */
  constructor(
    private readonly database: Database,
    private readonly files: FilePositions | undefined,
    private readonly timings: Timings,
  ) {}

  async claim(key: PositionKey, options: ClaimOptions): Promise<Claim> {
    const name = JSON.stringify([key.owner, key.channel, key.nodeId]);
    while (this.busy.has(name)) await this.standBy(options);
    this.busy.add(name);
    let lease: Lease | undefined;
    let releasing: Promise<void> | undefined;
    const release = (): Promise<void> =>
      (releasing ??= Promise.resolve(lease?.release()).then(() => void this.busy.delete(name)));
    try {
      const row = new PositionRow(this.database.query, key, this.timings.leaseMs);
      const moved = await this.moveFromFile(row, key, options);
      const { stored, held } = await this.acquire(row, options);
      lease = held;
      const { position, adopted = moved } = stored.used
        ? { position: positionIn(stored) }
        : await adoptOrphan(row, held, key, options);
      options.signal.throwIfAborted();
      return {
        position,
        adopted,
        lost: held.lost,
        lapsed: () => held.lapsed,
        save: (next) => held.save(next),
        release,
      };
    } catch (error) {
      await release();
      throw error;
    }
  }

  /** Resolves when no claim is held or being asked for. */
  async idle(): Promise<void> {
    while (this.busy.size > 0) await sleep(10);
  }

  /** The file stays, so that going back to it repeats events rather than skipping them. */
  private async moveFromFile(row: PositionRow, key: PositionKey, options: ClaimOptions): Promise<string | undefined> {
    const stored = await row.read();
    if (!this.files || stored?.took_file) return undefined;
    let position = await this.files.read(key);
    // A deleted node's row is newer than any file that it left.
    if (!position && !stored?.used && (await orphansOf(row, options)).length === 0) {
      position = await orphanedFile(this.files, key, options);
    }
    if (!position) return undefined;
    // Where both have a place, only the earlier one is sure to skip nothing.
    const current = stored && positionIn(stored);
    if (current && current.time < position.time) return row.passOverFile();
    if (!(await row.takeFile(position))) return undefined;
    return "Carrying on from the position in this machine's file. From now on it is kept in PostgreSQL.";
  }

  private async acquire(row: PositionRow, options: ClaimOptions): Promise<{ stored: Stored; held: Lease }> {
    const id = randomUUID();
    for (;;) {
      options.signal.throwIfAborted();
      const askedAt = performance.now();
      const stored = await row.acquire(this.instance, id);
      if (stored) return { stored, held: new Lease(row, id, this.timings.leaseMs, askedAt) };
      await this.standBy(options);
    }
  }

  private async standBy(options: ClaimOptions): Promise<void> {
    options.onStandby();
    await sleep(this.timings.leaseMs / triesPerLease, undefined, { signal: options.signal });
  }
}

async function orphansOf(row: PositionRow, options: ClaimOptions): Promise<Stored[]> {
  return (await row.idleNeighbours()).filter((stored) => !options.nodeExists(stored.node_id));
}

async function adoptOrphan(
  row: PositionRow,
  lease: Lease,
  key: PositionKey,
  options: ClaimOptions,
): Promise<{ position?: Position | undefined; adopted?: string | undefined }> {
  const orphans = await orphansOf(row, options);
  const adopted = describeAdoption(
    key,
    orphans.map((orphan) => orphan.node_id),
  );
  const [orphan] = orphans;
  if (!orphan || orphans.length > 1) return { adopted };
  const position = positionIn(orphan);
  return (await row.adopt(lease.id, orphan.node_id)) ? { position, adopted } : {};
}

async function orphanedFile(
  files: FilePositions,
  key: PositionKey,
  options: ClaimOptions,
): Promise<Position | undefined> {
  try {
    const claim = await files.claim(key, options);
    await claim.release();
    return claim.position;
  } catch (error) {
    // A container's disk may be read-only, which is one reason to use a database.
    if (asConnectionFault(error).code === 'POSITION_UNWRITABLE') return undefined;
    throw error;
  }
}
