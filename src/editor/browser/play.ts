import { readLines } from '../../core/browse/lines.js';
import { messageOf } from '../../core/faults.js';
import type { RunningNode } from '../../node-red/admin/replies.js';
import { confirm, element, note } from '../widgets.js';
import type { Report } from './actions.js';
import { eventCount, labelOf, text } from './parts.js';
import { request } from './requests.js';

/** Well within the 5 MB that Node-RED takes in a request, even when escaped. */
const charactersPerRequest = 500_000;
const mostFileBytes = 200_000_000;

/** Checks the whole file, asks for a source, and gives its id once the events have gone to it. */
export async function play(
  file: File,
  sources: RunningNode[],
  chosen: string | undefined,
  report: Report,
): Promise<string | undefined> {
  if (file.size > mostFileBytes) throw new Error(text('play.tooLarge', { megabytes: mostFileBytes / 1e6 }));
  if (sources.length === 0) throw new Error(text('play.noSource'));
  const lines = readLines(await file.text());
  if (lines.length === 0) throw new Error(text('play.empty'));
  const select = element('select')
    .attr('aria-label', text('play.source'))
    .append(sources.map(({ id }) => element('option', '', labelOf(id)).attr('value', id)));
  const likely =
    sources.find(({ id }) => id === chosen) ?? sources.find(({ subject }) => subject === lines[0]!.message.topic);
  if (likely) select.val(likely.id);
  const question = element('div').append(
    element('p').append(element('b', '', text('play.question', { events: eventCount(lines.length) }))),
    element('div', 'sfb-inline').append(select),
    note('warning', text('play.effect')),
  );
  report(undefined);
  if (!(await confirm(question, text('play.yes')))) return undefined;

  const nodeId = String(select.val());
  for (let start = 0, end = 0; start < lines.length; start = end) {
    for (let size = 0; end < lines.length && size < charactersPerRequest;) size += lines[end++]!.line.length;
    report(note('busy', text('play.done', { events: eventCount(start) })));
    const some = lines.slice(start, end).map(({ line }) => line);
    await request('play', { nodeId, lines: some.join('\n') }).catch((error: unknown) => {
      throw new Error(`${text('play.done', { events: eventCount(start) })} ${messageOf(error)}`);
    });
  }
  report(note('good', text('play.done', { events: eventCount(lines.length) })));
  return nodeId;
}
