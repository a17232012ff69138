import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readIfPresent, writeDurably } from '../../store/durable-file.js';
import { ConnectionFault, messageOf } from '../../core/faults.js';
import type { Position } from '../../core/source/feed.js';
import type { Claim, PositionKey, PositionStore } from '../../core/source/position-store.js';
import { fieldsOf, type Fields } from '../fields.js';
import type { ConsumeReply } from './consume-reply.js';
import { parseJson } from './received.js';

const formatVersion = 1;
const positionFile = 'position.json';

/** The next message to deliver. */
export interface SpoolPosition extends Position {
  reply: number;
  index: number;
}

const foldersInUse = new Set<string>();

/**
 * The only copy of consumed messages, until the flow has finished with them. Each reply is one file, `<number>.reply`:
 * a line of JSON, then the body as it came. The folder belongs to the subscription and not to a node, so that a
 * re-imported flow finds it.
 */
export class Spool implements PositionStore {
  private folder = '';
  /** The numbers of the replies that the position has not passed, in order. */
  private numbers: number[] = [];
  private nextNumber = 0;
  /** The newest reply, until it is on disk. */
  private unsaved: { number: number; reply: ConsumeReply } | undefined;

  constructor(private readonly root: string) {}

  async claim({ owner, channel }: PositionKey): Promise<Claim> {
    const folder = join(this.root, createHash('sha256').update(`${owner}/${channel}`).digest('hex').slice(0, 24));
    if (foldersInUse.has(folder)) {
      const message = `Another boomi-in node polls ${channel}. Give each node a subscription of its own.`;
      throw new ConnectionFault(message, { code: 'SUBSCRIPTION_IN_USE', pace: 'soon' });
    }
    foldersInUse.add(folder);
    this.folder = folder;
    const save = (position: Position | undefined): Promise<void> =>
      this.onDisk(() => this.moveTo(position as SpoolPosition, `${owner}/${channel}`));
    try {
      const position = await this.onDisk(() => this.readPosition());
      await this.onDisk(() => this.findReplies(position));
      // This shows that the disk takes writes, before Boomi gives up any message.
      await save(position);
      return { position, adopted: undefined, lost: new AbortController().signal, save, release: () => this.release() };
    } catch (error) {
      foldersInUse.delete(folder);
      throw error;
    }
  }

  /** The reply can be read from now on, even if writing it fails. `flush` must succeed before the next one is added. */
  add(reply: ConsumeReply): void {
    this.unsaved = { number: this.nextNumber, reply };
    this.numbers.push(this.nextNumber++);
  }

  async flush(): Promise<void> {
    if (!this.unsaved) return;
    const { body, ...header } = this.unsaved.reply;
    const line = `${JSON.stringify({ version: formatVersion, ...header, bytes: body.length })}\n`;
    const file = this.fileOf(this.unsaved.number);
    await this.onDisk(() => writeDurably(file, Buffer.concat([Buffer.from(line), body])));
    this.unsaved = undefined;
  }

  /** The first reply whose number is at least `from`. */
  async read(from: number): Promise<{ number: number; reply: ConsumeReply } | undefined> {
    const number = this.numbers.find((candidate) => candidate >= from);
    if (number === undefined) return undefined;
    if (number === this.unsaved?.number) return this.unsaved;
    const file = this.fileOf(number);
    const content = await this.onDisk(() => readFile(file));
    const bodyStart = content.indexOf('\n') + 1;
    const body = content.subarray(bodyStart);
    const header = fieldsIn(file, content.toString('utf8', 0, bodyStart), ({ bytes }) => bytes === body.length);
    return { number, reply: { ...(header as Omit<ConsumeReply, 'body'>), body } };
  }

  private async readPosition(): Promise<SpoolPosition> {
    const file = join(this.folder, positionFile);
    const text = await readIfPresent(file);
    if (text === undefined) return { transport: 'poll', time: Date.now(), reply: 0, index: 0 };
    const saved = fieldsIn(file, text, ({ time, reply, index }) => [time, reply, index].every(Number.isSafeInteger));
    const { time, reply, index } = saved as Pick<SpoolPosition, 'time' | 'reply' | 'index'>;
    return { transport: 'poll', time, reply, index };
  }

  private async findReplies(position: SpoolPosition): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const names = (await readdir(this.folder)).filter((name) => /^\d+\.reply$/.test(name));
    this.numbers = names.map((name) => parseInt(name)).sort((one, other) => one - other);
    // A reply that the position stands inside may have been delivered from memory, and never have reached the disk.
    this.nextNumber = Math.max(position.reply + Math.sign(position.index), (this.numbers.at(-1) ?? -1) + 1);
  }

  private async moveTo({ time, reply, index }: SpoolPosition, subscription: string): Promise<void> {
    const content = JSON.stringify({ version: formatVersion, subscription, time, reply, index });
    await writeDurably(join(this.folder, positionFile), content);
    for (let [first] = this.numbers; first !== undefined && first < reply; [first] = this.numbers) {
      await rm(this.fileOf(first), { force: true });
      this.numbers.shift();
    }
  }

  private async release(): Promise<void> {
    // A last try for a reply that the disk refused; that refusal has been reported.
    await this.flush().catch(() => undefined);
    foldersInUse.delete(this.folder);
  }

  private fileOf(number: number): string {
    return join(this.folder, `${number}.reply`);
  }

  private async onDisk<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof ConnectionFault) throw error;
      const message = `Polling waits, because the spool in ${this.folder} cannot be used: ${messageOf(error)}`;
      throw new ConnectionFault(message, { code: 'SPOOL_UNUSABLE', pace: 'soon' });
    }
  }
}

function fieldsIn(file: string, json: string, isSound: (fields: Fields) => boolean): Fields {
  const fields = fieldsOf(parseJson(json));
  if (fields.version === formatVersion && isSound(fields)) return fields;
  const message =
    Number(fields.version) > formatVersion
      ? `${file} was written by a newer release of this package. Install that release again.`
      : `${file} is damaged. Move it away, keeping any messages in it, and deploy.`;
  throw new ConnectionFault(message, { code: 'SPOOL_DAMAGED', pace: 'never' });
}
