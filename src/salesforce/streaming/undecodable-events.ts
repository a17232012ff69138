import { createHash } from 'node:crypto';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { writeDurably } from '../../store/durable-file.js';
import { ConnectionFault, messageOf } from '../../core/faults.js';
import type { Notice } from '../../core/source/feed.js';
import type { UndecodableEvent } from './transport.js';

const formatVersion = 1;
const mostFiles = 100;

/** Keeps the bytes of the newest events that one node could not decode, a file for each. */
export class UndecodableEvents {
  /** Without a folder, as in a read-only Node-RED, the notice alone carries the bytes. */
  constructor(
    private readonly channel: string,
    private readonly folder: string | undefined,
  ) {}

  /** Rejects if the bytes cannot be kept, so that the position stays behind the event. */
  async keep({ replayId, schemaId, reason, raw }: UndecodableEvent): Promise<Notice> {
    const record = { replayId: replayId.shown, schemaId, reason, raw: Buffer.from(raw).toString('base64') };
    const file = this.folder && (await this.write(this.folder, replayId.token, record));
    const message =
      `Passed over event ${replayId.shown} of ${this.channel}, which cannot be decoded (${reason}). ` +
      `Its bytes are in ${file ?? 'this notice'}.`;
    return { type: 'undecodable', message, warning: true, details: { ...record, file } };
  }

  private async write(folder: string, token: string, record: object): Promise<string> {
    const digest = createHash('sha256').update(token).digest('hex').slice(0, 12);
    const file = join(folder, `${Date.now()}-${digest}.json`);
    try {
      await writeDurably(file, JSON.stringify({ version: formatVersion, channel: this.channel, ...record }));
      const oldest = (await readdir(folder)).sort().slice(0, -mostFiles);
      await Promise.all(oldest.map((name) => rm(join(folder, name), { force: true })));
      return file;
    } catch (error) {
      const message = `An undecodable event cannot be kept in ${folder}: ${messageOf(error)}`;
      throw new ConnectionFault(message, { code: 'STATE_UNWRITABLE', pace: 'soon' });
    }
  }
}
