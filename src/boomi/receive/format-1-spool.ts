/** Imports the spool in which the first release kept polled messages: a file for each reply, and the position. */
import { createHash } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ConnectionFault } from '../../core/faults.js';
import { namesIn, readIfPresent } from '../../store/durable-file.js';
import { fieldsOf, type Fields } from '../fields.js';
import { messagesIn, type ConsumeReply } from './consume-reply.js';
import { parseJson, type Received } from './received.js';

export interface SpooledReply {
  number: number;
  time: number;
  bytes: number;
  /** Those that the flow had not finished. */
  messages: Received[];
}

/** @param subscription `<account>/<environment id>/<topic>/<subscription>`. */
export function spoolFolder(root: string, subscription: string): string {
  return join(root, createHash('sha256').update(subscription).digest('hex').slice(0, 24));
}

/** The replies after number `after`, in order. */
export async function* spooledReplies(folder: string, after = -1): AsyncGenerator<SpooledReply> {
  const positionFile = join(folder, 'position.json');
  const text = await readIfPresent(positionFile);
  const isSound = ({ reply, index }: Fields): boolean => [reply, index].every(Number.isSafeInteger);
  const position = (text === undefined ? { reply: 0, index: 0 } : fieldsIn(positionFile, text, isSound)) as Record<
    'reply' | 'index',
    number
  >;
  for (const number of await replyNumbers(folder)) {
    if (number < position.reply || number <= after) continue;
    const file = join(folder, `${number}.reply`);
    const content = await readFile(file);
    const bodyStart = content.indexOf('\n') + 1;
    const body = content.subarray(bodyStart);
    const header = fieldsIn(file, content.toString('utf8', 0, bodyStart), ({ bytes }) => bytes === body.length);
    const reply = { ...(header as Omit<ConsumeReply, 'body'>), body };
    const messages = messagesIn(reply).slice(number === position.reply ? position.index : 0);
    yield { number, time: reply.time, bytes: body.length, messages };
  }
}

/** The position goes last, since without it finished replies would seem new. */
export async function deleteSpool(folder: string): Promise<void> {
  for (const number of await replyNumbers(folder)) await rm(join(folder, `${number}.reply`), { force: true });
  await rm(folder, { recursive: true, force: true });
}

async function replyNumbers(folder: string): Promise<number[]> {
  const names = (await namesIn(folder)).filter((name) => /^\d+\.reply$/.test(name));
  return names.map((name) => parseInt(name)).sort((one, other) => one - other);
}

function fieldsIn(file: string, json: string, isSound: (fields: Fields) => boolean): Fields {
  const fields = fieldsOf(parseJson(json));
  if (fields.version === 1 && isSound(fields)) return fields;
  const message = `${file} is damaged. Move it away, keeping any messages in it, and deploy.`;
  throw new ConnectionFault(message, { code: 'SPOOL_DAMAGED', pace: 'never' });
}
