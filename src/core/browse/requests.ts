/** Answers the requests of the event browser. Each rejects with a message for the user. */
import { messageOf, SettingError } from '../faults.js';
import {
  changes,
  type Change,
  type CountAnswer,
  type DownloadAnswer,
  type SearchAnswer,
  type ShowAnswer,
} from './api.js';
import { applyChange, isChosen, requireFewEnough } from './change.js';
import { withoutSecrets } from './content.js';
import { erase } from './erase.js';
import { readLines } from './lines.js';
import { LiveSource } from './live-source.js';
import { addressOf, idOf, Query, readCursor } from './query.js';
import { deliveryOf, lineOf, outcomesFor, rowOf } from './rows.js';
import { Search } from './search.js';
import { viewOf, type BrowsedStore, type View } from './view.js';

type Request = Record<string, unknown>;
type Answer = (stores: readonly BrowsedStore[], request: Request, signal: AbortSignal) => Promise<object>;

const mostRows = 1000;
const bytesPerDownload = 2_000_000;

const viewsOf = (stores: readonly BrowsedStore[]): Promise<View[]> => Promise.all(stores.map(viewOf));

async function search(stores: readonly BrowsedStore[], request: Request, signal: AbortSignal): Promise<SearchAnswer> {
  const query = new Query(request.filter);
  const limit = Number(request.limit ?? 50);
  if (!Number.isInteger(limit) || limit < 1 || limit > mostRows)
    throw new SettingError(`The limit must be a whole number from 1 to ${mostRows}.`);
  const cursor = readCursor(request.cursor, 'The cursor');
  const problems: string[] = [];
  const views = await Promise.all(
    stores.map((store) => viewOf(store).catch((error: unknown) => void problems.push(messageOf(error)))),
  );
  const found = new Search(
    views.filter((view) => view !== undefined),
    query,
    { signal, cursor },
  );
  const events: SearchAnswer['events'] = [];
  for await (const event of found) {
    events.push(...event.traces.map((trace) => rowOf(event, trace, query)));
    if (events.length >= limit) return { events, cursor: found.cursor, problems, now: Date.now() };
  }
  return { events, problems, now: Date.now() };
}

async function show(stores: readonly BrowsedStore[], { id }: Request, signal: AbortSignal): Promise<ShowAnswer> {
  const address = addressOf(id);
  const query = new Query({ ids: [idOf(address.stream ? { ...address, consumer: '' } : address)] });
  const views = await viewsOf(stores.filter((store) => store.id === address.store));
  for await (const event of new Search(views, query, { signal })) {
    const deliveries = await Promise.all(event.traces.map((trace) => deliveryOf(event, trace)));
    return { message: withoutSecrets(event.message), deliveries };
  }
  return { deliveries: [] };
}

async function count(stores: readonly BrowsedStore[], request: Request, signal: AbortSignal): Promise<CountAnswer> {
  const { of } = request;
  const change = changes.find((name) => name === of);
  const query = new Query(request.filter, change && outcomesFor[change]);
  if (!change && of !== undefined && of !== 'download')
    throw new SettingError(`"of" must be one of: ${changes.join(', ')}, download.`);
  const found = new Search(await viewsOf(stores), query, { signal, isThorough: change === 'erase' });
  const answer: CountAnswer = { count: 0, outcomes: {}, upTo: found.cursor };
  for await (const event of found) {
    const traces = change ? event.traces.filter((trace) => isChosen(change, query, trace)) : event.traces;
    for (const { outcome } of traces) answer.outcomes[outcome] = (answer.outcomes[outcome] ?? 0) + 1;
    answer.count += of === 'erase' || of === 'download' ? 1 : traces.length;
    if (change) requireFewEnough(change, answer.count);
  }
  return answer;
}

async function download(
  stores: readonly BrowsedStore[],
  request: Request,
  signal: AbortSignal,
): Promise<DownloadAnswer> {
  const cursor = readCursor(request.cursor, 'The cursor');
  const found = new Search(await viewsOf(stores), new Query(request.filter), { signal, cursor });
  const lines: string[] = [];
  let bytes = 0;
  for await (const event of found) {
    lines.push(lineOf(event));
    if ((bytes += lines.at(-1)!.length) >= bytesPerDownload) break;
  }
  return {
    lines: lines.reverse().join(''),
    count: lines.length,
    cursor: bytes >= bytesPerDownload ? found.cursor : undefined,
  };
}

function changing(change: Change): Answer {
  return async (stores, { filter }, signal) => {
    const query = new Query(filter, outcomesFor[change]);
    requireIntent(change, query);
    const views = await viewsOf(stores);
    const found = new Search(views, query, { signal, isThorough: change === 'erase' });
    return change === 'erase' ? erase(views, found, query.namedRecord) : applyChange(change, query, found);
  };
}

/** A flow that has lost a value must not skip or erase everything. */
function requireIntent(change: Change, query: Query): void {
  if (query.emptyField !== undefined)
    throw new SettingError(`filter.${query.emptyField} is empty, so nothing was changed. Fill it in, or leave it out.`);
  if (change === 'retry' || query.addresses || query.texts || query.upTo) return;
  if (change !== 'erase' && (query.namesOutcomes || query.from)) return;
  const fields = change === 'erase' ? 'ids, recordId or text' : 'ids, recordId, text, outcome or from';
  throw new SettingError(`To ${change}, the filter needs ${fields}; or the upTo of a count.`);
}

async function play(stores: readonly BrowsedStore[], { nodeId, lines }: Request): Promise<{ count: number }> {
  const live = stores.flatMap(({ nodes }) => nodes).find((node) => node.nodeId === nodeId)?.live;
  if (!(live instanceof LiveSource))
    throw new SettingError('Events can be played only into a source that is running here.');
  if (typeof lines !== 'string' && !Buffer.isBuffer(lines))
    throw new SettingError('"lines" must be the text of a download.');
  const messages = readLines(lines.toString()).map(({ line, message }) => {
    for (const name of ['_journal', '_msgid', '_delivery']) delete message[name];
    return { message, bytes: line.length };
  });
  await live.play(messages);
  return { count: messages.length };
}

export const answers = {
  ...{ search, show, count, download, play },
  ...(Object.fromEntries(changes.map((change) => [change, changing(change)])) as Record<Change, Answer>),
} satisfies Record<string, Answer>;
