/** Imports the position files and undecodable events of format 1. Each file is deleted once its content is stored. */
import { createHash } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ConnectionFault, messageOf } from '../../core/faults.js';
import type { Message } from '../../core/message.js';
import type { Position } from '../../core/position.js';
import { putAttempts, type StoredAttempt } from '../consumer.js';
import { consumerId, createConsumer, type ConsumerName } from '../consumers.js';
import { namesIn, readIfPresent } from '../durable-file.js';
import { sql, toColumn, type Statement } from '../engine.js';
import type { Migration } from '../store.js';

/** @param folder `positions` under the package's folder in the user directory. */
export function importPositionFiles(folder: string): Migration {
  return async (store, name) => {
    const prefix = filePrefix(name);
    for (const file of await namesIn(folder)) {
      if (!file.startsWith(prefix) || !file.endsWith('.json')) continue;
      const nodeId = decodeURIComponent(file.slice(prefix.length, -'.json'.length));
      const path = join(folder, file);
      // Another node's damaged file is that node's to report, unless this one may have to adopt it.
      if (nodeId !== name.nodeId && store.options.nodeExists(nodeId)) continue;
      const text = await readIfPresent(path);
      if (text === undefined) continue;
      const position = positionIn(text, path);
      if (position) await store.engine.transact(importPosition({ ...name, nodeId }, position));
      await rm(path, { force: true });
    }
    return undefined;
  };
}

/** The source finds the position in the journal, or reads from Salesforce up to the journal's first event. */
export function importPosition(name: ConsumerName, position: Position): Statement[] {
  const { transport, time, replayId } = position;
  const checkpoint = toColumn({ position: { transport, time, replayId }, from: position });
  return [
    createConsumer(name),
    sql`UPDATE salesforce_boomi_consumers SET checkpoint = ${checkpoint} WHERE id = ${consumerId(name)} AND checkpoint IS NULL`,
  ];
}

export function isPosition(value: unknown): value is Position {
  const { transport, time } = (value ?? {}) as Partial<Position>;
  return typeof transport === 'string' && Number.isFinite(time);
}

/** They become skipped events of their node. Their ids are below any other, so importing twice changes nothing. */
export function importUndecodable(positionsFolder: string): Migration {
  return async (store, name, { keepMs }) => {
    if (name.nodeId === '') return undefined;
    const folder = join(positionsFolder, 'undecodable', encodeURIComponent(name.nodeId));
    const attempts: StoredAttempt[] = [];
    // They are only a record, so no trouble with their files may stop the source. The files then stay.
    try {
      for (const file of await namesIn(folder)) {
        const [, time, digest] = /^(\d+)-([\da-f]+)\.json$/.exec(file) ?? [];
        if (!time || !digest) continue;
        const { channel, ...payload } = JSON.parse(await readFile(join(folder, file), 'utf8')) as Message;
        attempts.push({
          id: -parseInt(digest, 16),
          outcome: 'skipped',
          error: `The event cannot be decoded (${String(payload.reason)}).`,
          tries: 0,
          received: Number(time),
          data: JSON.stringify({ message: { topic: channel, payload: { ...payload, version: undefined } } }),
        });
      }
    } catch {
      return undefined;
    }
    if (attempts.length === 0) return undefined;
    const id = consumerId(name);
    const keep = sql`UPDATE salesforce_boomi_consumers SET keep_ms = ${keepMs} WHERE id = ${id}`;
    await store.engine.transact([createConsumer(name), keep, ...putAttempts(id, attempts)]);
    await rm(folder, { recursive: true, force: true }).catch(() => undefined);
    return undefined;
  };
}

function filePrefix({ owner, channel }: ConsumerName): string {
  const readable = channel
    .replace(/[^A-Za-z0-9]+/g, '-')
    .replace(/^-/, '')
    .slice(0, 40);
  return `${readable}.${createHash('sha256').update(`${owner}\n${channel}`).digest('hex').slice(0, 16)}.`;
}

function positionIn(text: string, path: string): Position | undefined {
  let reason = 'it holds no position';
  try {
    const { format, position } = JSON.parse(text) as { format?: unknown; position?: unknown };
    if (format !== 1) reason = `its format is ${JSON.stringify(format)}`;
    else if (position === null || isPosition(position)) return position ?? undefined;
  } catch (error) {
    reason = messageOf(error);
  }
  throw new ConnectionFault(
    `The position file is damaged or unknown (${reason}). Restore ${path} from a backup, or delete it to use the ` +
      'start setting, and then deploy or resume.',
    { code: 'POSITION_DAMAGED', pace: 'never' },
  );
}
