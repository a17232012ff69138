/** What is wrong at one moment, by the figures. */
import { nearLimitShare } from '../../core/health.js';
import type { Journal, OrgAllocations, RunningNode, RunningNodes } from '../admin/replies.js';
import { labelOf } from '../compat.js';

export const alertTypes = ['failing', 'lagging', 'parked', 'journal', 'allocation'] as const;
export type AlertType = (typeof alertTypes)[number];

export interface Finding {
  type: AlertType;
  /** The id of the node, org or store that it is about. */
  nodeId: string;
  /** Tells apart findings of one type about one node. */
  allocation?: string;
  /** One line, as for the subject of an e-mail. */
  title: string;
  text: string;
  /** For how long it must last before it is an alert. With Infinity, it only keeps an open alert open. */
  patienceMs: number;
  /** An open alert is sent again if this grows. */
  count?: number;
}

export interface Findings {
  found: Finding[];
  /** What cannot be told now, so that an open alert stays as it is. */
  unknown: { type: AlertType; nodeId?: string }[];
}

const allocationWords: Record<string, string | undefined> = {
  DailyDeliveredPlatformEvents: 'event deliveries a day',
  DailyDurableStreamingApiEvents: 'PushTopic events a day',
  DailyDurableGenericStreamingApiEvents: 'generic events a day',
  HourlyPublishedPlatformEvents: 'publishes an hour',
  DurableStreamingApiConcurrentClients: 'CometD clients',
  DailyApiRequests: 'API calls a day',
};

const number = (value: number): string => value.toLocaleString('en');
const events = (count: number): string => `${number(count)} ${count === 1 ? 'event' : 'events'}`;
const sentences = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' ');

function duration(ms: number): string {
  const [unit, size] = ms >= 7_200_000 ? ['hr', 3_600_000] : ms >= 120_000 ? ['min', 60_000] : ['s', 1000];
  return `${Math.floor(ms / size)} ${unit}`;
}

function ofNode({ id: nodeId, type, name, subject, health }: RunningNode, now: number, afterMs: number): Finding[] {
  const { level, state, detail, counts, lagMs = 0, activeLagMs = lagMs, noContactSince, lastError } = health;
  const label = labelOf({ id: nodeId, type, name: (name || subject).replace(/\s+/g, ' ') });
  const status = `Its status is "${state}"${level === 'ok' || !detail ? '.' : `: ${detail}`}`;
  const unfinished = counts ? counts.waiting + counts.working + counts.retrying : health.inFlight;
  const isFailing = level === 'failing' || noContactSince !== undefined;
  const found: Finding[] = [];
  if (isFailing) {
    const silence = noContactSince !== undefined && `It has had no contact for ${duration(now - noContactSince)}.`;
    const text = sentences(silence, unfinished > 0 && `It has ${events(unfinished)} to finish.`, status);
    found.push({ type: 'failing', nodeId, title: `${label} is failing`, text, patienceMs: afterMs });
  }
  // Half the time lets a source catch up on old events without an alert, and keeps one from opening and clearing by turns.
  if (activeLagMs >= afterMs / 2) {
    const text = `It has ${events(unfinished)} to finish, and the oldest is ${duration(activeLagMs)} old. ${status}`;
    const patienceMs = activeLagMs >= afterMs ? afterMs / 2 : Infinity;
    found.push({ type: 'lagging', nodeId, title: `${label} is lagging`, text, patienceMs });
  }
  if (counts?.parked) {
    const advice =
      'Parked events are kept, and tried again now and then. Mend the cause, and choose "Try now" in the sidebar.';
    const text = sentences(advice, lastError && `The last error: ${lastError.message}`);
    const title = `${label} has parked ${events(counts.parked)}`;
    found.push({ type: 'parked', nodeId, title, text, patienceMs: 0, count: counts.parked });
  }
  return found;
}

function ofJournal({ id: nodeId, size }: Journal): Finding[] {
  if (!size?.nearlyFull) return [];
  const title = `The journal${nodeId && ` in the event-store ${nodeId}`} is nearly full`;
  const cure = size.diskIsLow ? 'free some disk space.' : 'raise salesforceBoomi.journalMB in settings.js.';
  const text = `Unfinished events take most of its ${number(Math.round(size.mostBytes / 1e6))} MB. Let the flows finish them, or ${cure}`;
  return [{ type: 'journal', nodeId, title, text, patienceMs: 0 }];
}

function ofOrg({ id: nodeId, name: org, allocations }: OrgAllocations): Finding[] {
  return allocations
    .filter(({ used, max }) => used >= max * nearLimitShare)
    .map(({ name, used, max }) => ({
      ...{ type: 'allocation', nodeId, allocation: name, patienceMs: 0 },
      title: `The org "${org}" is near its limit of ${allocationWords[name] ?? name}`,
      text: `It has used ${number(used)} of ${number(max)} (${Math.floor((100 * used) / max)}%).`,
    }));
}

/** @param orgs Undefined until they have been read. */
export function findingsIn(
  { nodes, journals, now }: RunningNodes,
  orgs: OrgAllocations[] | undefined,
  afterMs: number,
): Findings {
  const unknown: Findings['unknown'] = orgs ? [] : [{ type: 'allocation' }];
  for (const { id: nodeId, health } of nodes) {
    if (health.state === 'standby') continue;
    if (health.lagMs === undefined) unknown.push({ type: 'lagging', nodeId });
    if (!health.counts) unknown.push({ type: 'parked', nodeId });
  }
  for (const { id: nodeId, size } of journals) if (!size) unknown.push({ type: 'journal', nodeId });
  for (const { id: nodeId, readAt } of orgs ?? []) if (!readAt) unknown.push({ type: 'allocation', nodeId });
  const ofNodes = nodes.flatMap((node) => ofNode(node, now, afterMs));
  return { found: [...ofNodes, ...journals.flatMap(ofJournal), ...(orgs ?? []).flatMap(ofOrg)], unknown };
}
