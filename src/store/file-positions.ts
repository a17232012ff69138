import { createHash } from 'node:crypto';
import { mkdir, readdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { readIfPresent, writeDurably } from './durable-file.js';
import { ConnectionFault, messageOf } from '../core/faults.js';
import type { Position } from '../core/source/feed.js';
import type { Claim, ClaimOptions, PositionKey, PositionStore } from '../core/source/position-store.js';

const format = 1;

/** The files in use in this process. A node that is slow to close can outlive the start of its replacement. */
const claims = new Map<string, { supersede(): Promise<unknown> }>();
/** Claims are granted one at a time, so that two new nodes cannot adopt the same position. */
let granting: Promise<unknown> = Promise.resolve();

/** One small JSON file per node, owner and channel. */
export class FilePositions implements PositionStore {
  constructor(private readonly folder: string) {}

  claim(key: PositionKey, options: ClaimOptions): Promise<Claim> {
    const claim = granting
      .then(() => this.grant(key, options))
      .catch((error: unknown) => Promise.reject(this.fault(error)));
    granting = claim.catch(() => undefined);
    return claim;
  }

  /** What is saved for a node, without claiming it. */
  read(key: PositionKey): Promise<Position | undefined> {
    return readPosition(this.pathOf(key));
  }

  private async grant(key: PositionKey, options: ClaimOptions): Promise<Claim> {
    const path = this.pathOf(key);
    await claims.get(path)?.supersede();
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const adopted = (await readIfPresent(path)) === undefined ? await this.adoptOrphan(key, options) : undefined;
    const position = await readPosition(path);
    const write = (saved: Position | undefined): Promise<void> =>
      writeDurably(path, `${JSON.stringify({ format, ...key, position: saved ?? null })}\n`);
    // Finds out that the folder cannot be written before any event is taken.
    await write(position);

    const lost = new AbortController();
    let writing: Promise<unknown> = Promise.resolve();
    const holder = {
      supersede: (): Promise<unknown> => {
        lost.abort(
          new ConnectionFault('A newer copy of this node has taken over.', { code: 'SUPERSEDED', pace: 'never' }),
        );
        return writing;
      },
    };
    claims.set(path, holder);
    return {
      position,
      adopted,
      lost: lost.signal,
      save: async (saved) => {
        lost.signal.throwIfAborted();
        const written = write(saved);
        writing = written.catch(() => undefined);
        await written.catch((error: unknown) => Promise.reject(this.fault(error)));
      },
      release: async () => {
        await writing;
        if (claims.get(path) === holder) claims.delete(path);
      },
    };
  }

  /** A flow that is imported again has new node ids, and should carry on where the old one stopped. */
  private async adoptOrphan(key: PositionKey, options: ClaimOptions): Promise<string | undefined> {
    const prefix = streamPrefix(key);
    const orphans: { nodeId: string; path: string }[] = [];
    for (const name of await readdir(this.folder)) {
      if (!name.startsWith(prefix) || !name.endsWith('.json')) continue;
      const nodeId = decodeURIComponent(name.slice(prefix.length, -'.json'.length));
      const path = join(this.folder, name);
      if (!options.nodeExists(nodeId) && !claims.has(path) && (await readPosition(path)))
        orphans.push({ nodeId, path });
    }
    const [orphan] = orphans;
    if (orphan && orphans.length === 1) await rename(orphan.path, this.pathOf(key));
    return describeAdoption(
      key,
      orphans.map(({ nodeId }) => nodeId),
    );
  }

  private pathOf(key: PositionKey): string {
    return join(this.folder, `${streamPrefix(key)}${encodeURIComponent(key.nodeId)}.json`);
  }

  private fault(error: unknown): ConnectionFault {
    if (error instanceof ConnectionFault) return error;
    return new ConnectionFault(
      `The position cannot be saved, so no events are taken: ${messageOf(error)}. Make ${this.folder} writable, with free space.`,
      { code: 'POSITION_UNWRITABLE', pace: 'soon' },
    );
  }
}

/** What to tell the user about the positions that deleted nodes left on this stream. Only a single one is adopted. */
export function describeAdoption({ channel }: PositionKey, orphanIds: readonly string[]): string | undefined {
  if (orphanIds.length === 0) return undefined;
  if (orphanIds.length === 1)
    return `Carrying on from the position that the deleted node ${orphanIds[0]} left on ${channel}.`;
  return (
    `${orphanIds.length} deleted nodes (${orphanIds.join(', ')}) left positions on ${channel}, so it is not clear which to ` +
    'carry on from. This node follows its start setting; rewind it to get earlier events.'
  );
}

/** Readable for people, and unique whatever the file system makes of letter case. */
function streamPrefix({ owner, channel }: PositionKey): string {
  const readable = channel
    .replace(/[^A-Za-z0-9]+/g, '-')
    .replace(/^-/, '')
    .slice(0, 40);
  return `${readable}.${createHash('sha256').update(`${owner}\n${channel}`).digest('hex').slice(0, 16)}.`;
}

export function isPosition(value: unknown): value is Position {
  const { transport, time } = (value ?? {}) as Partial<Position>;
  return typeof transport === 'string' && Number.isFinite(time);
}

async function readPosition(path: string): Promise<Position | undefined> {
  const text = await readIfPresent(path);
  if (text === undefined) return undefined;
  const unusable = (reason: string): ConnectionFault =>
    new ConnectionFault(
      `The position file is damaged or unknown (${reason}). Restore ${path} from a backup, or delete it to use the ` +
        'start setting, and then deploy or resume.',
      { code: 'POSITION_DAMAGED', pace: 'never' },
    );
  let stored: { format?: unknown; position?: unknown } | null;
  try {
    stored = JSON.parse(text) as typeof stored;
  } catch {
    throw unusable('it is not JSON');
  }
  if (stored?.format !== format)
    throw unusable(`this release reads format ${format}, not ${JSON.stringify(stored?.format)}`);
  if (stored.position === null) return undefined;
  if (!isPosition(stored.position)) throw unusable('it holds no position');
  return stored.position;
}
