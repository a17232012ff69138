/** What the user can do with one event, or with all that match. Each says how it went. */
import { type Change, type CountAnswer, type EventFilter, standings } from '../../core/browse/api.js';
import { confirm, element, note } from '../widgets.js';
import { badge, eventCount, text } from './parts.js';
import { request } from './requests.js';

export type Action = Change | 'download';

export const actions: Record<Action, { icon: string; key: string }> = {
  retry: { icon: 'refresh', key: 'r' },
  sendAgain: { icon: 'repeat', key: 'a' },
  skip: { icon: 'step-forward', key: 's' },
  download: { icon: 'download', key: 'd' },
  erase: { icon: 'trash', key: 'e' },
};

/** Shows progress, and then the result. */
export type Report = (line: JQuery | undefined) => void;

export async function act(action: Action, chosen: EventFilter, report: Report, signal: AbortSignal): Promise<void> {
  let filter = chosen;
  // Trying one event again, or saving it, needs no question.
  if (chosen.ids?.length !== 1 || (action !== 'retry' && action !== 'download')) {
    report(note('busy', text('counting')));
    const counted = await request('count', { filter, of: action }, signal);
    // The store may still have a record's watched values, or the remains of events that the journal has dropped.
    if (counted.count === 0 && !(action === 'erase' && (filter.text ?? filter.recordId)))
      return report(note('plain', text(`${action}.none`)));
    report(undefined);
    if (!(await confirm(question(action, counted, filter), text(`${action}.label`)))) return;
    filter = { ...filter, upTo: counted.upTo };
  }
  report(note('busy', text('working')));
  if (action === 'download') return download(filter, report, signal);
  const { count, elsewhere, leftOut = 0 } = await request(action, { filter });
  const say = (key: string, events: number): string => text(key, { events: eventCount(events) });
  const warnings = [
    ...(leftOut > 0 ? [say('sendAgain.leftOut', leftOut)] : []),
    ...(elsewhere > 0 ? [say(action === 'erase' ? 'erase.elsewhere' : 'elsewhere', elsewhere)] : []),
  ];
  const done = count > 0 || warnings.length === 0 ? [say(`${action}.done`, count)] : [];
  report(note(warnings.length > 0 ? 'warning' : 'good', [...done, ...warnings].join(' ')));
}

function question(action: Action, { count, outcomes }: CountAnswer, { recordId }: EventFilter): JQuery {
  const present = standings.filter((outcome) => outcomes[outcome]);
  const isUnsent = ['waiting', 'working', 'retrying', 'parked'].some((outcome) => outcome in outcomes);
  return element('div', 'sfb-counted').append(
    element('p').append(
      element(
        'b',
        '',
        text(`${action}.${recordId ? 'ofRecord' : 'question'}`, { events: eventCount(count), recordId }),
      ),
    ),
    element('p', 'sfb-outcomes').append(
      present.map((outcome) => element('span', '', outcomes[outcome]!.toLocaleString()).append(badge(outcome))),
    ),
    element('p', '', text(`${action}.effect`)),
    action === 'erase' && isUnsent ? note('warning', text('erase.unfinished')) : [],
  );
}

async function download(filter: EventFilter, report: Report, signal: AbortSignal): Promise<void> {
  const pages: Blob[] = [];
  let count = 0;
  let cursor: string | undefined;
  do {
    const page = await request('download', { filter, cursor }, signal);
    pages.unshift(new Blob([page.lines]));
    count += page.count;
    cursor = page.cursor;
    report(note('busy', text('download.progress', { events: eventCount(count) })));
  } while (cursor !== undefined);
  const href = URL.createObjectURL(new Blob(pages, { type: 'application/jsonl' }));
  const name = `events-${new Date().toISOString().slice(0, 19).replaceAll(':', '')}.jsonl`;
  element('a').attr({ href, download: name })[0]!.click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  report(note('good', text('download.done', { events: eventCount(count) })));
}
