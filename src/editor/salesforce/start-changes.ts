/** `start` applies only while a source has no saved position, so deploying a new one comes with an offer to rewind. */
import { salesforceInProperties } from '../../node-red/properties/salesforce-in.js';
import { positionName } from '../../salesforce/channel.js';
import { type PlacedSource, placedSources, placementsOf } from '../placements.js';
import { textOf } from '../text.js';
import { element, notifyFailure } from '../widgets.js';
import { offerRewind, type Start } from './rewind.js';

const text = textOf('salesforce-in');
const triesAfterDeploy = 10;
const pauseBetweenTriesMs = 300;

/** What decides which position a source has, and where it starts without one. */
export interface Choice extends Start {
  org?: unknown;
  channel?: unknown;
  pushTopic?: unknown;
}

/** Both by running id. The first has the sources that may have a position. */
const deployed = new Map<string, { start: string; subject: string }>();
const takenSinceDeploy = new Map<string, string>();

function keyOf({ start, replayId }: Start): string {
  return start === 'replayId' ? `replayId ${String(replayId).trim()}` : start || 'latest';
}

function subjectOf({ org, channel, pushTopic }: Choice): string {
  try {
    return JSON.stringify([org, positionName(salesforceInProperties.channel(channel ? { channel } : { pushTopic }))]);
  } catch {
    return JSON.stringify([org, channel]);
  }
}

/** Whether the running source with this id is on another org or channel than the chosen ones. */
export function runsElsewhere(id: string, choice: Choice): boolean {
  return deployed.has(id) && deployed.get(id)?.subject !== subjectOf(choice);
}

/**
 * The running ids for which this start is new, and has not been taken already with Start again. On a new channel a
 * source takes its start by itself, and a rewind would bring the same events a second time.
 */
function pendingIds(node: EditorNode, choice: Choice): string[] {
  return placementsOf(node)
    .map(({ id }) => id)
    .filter((id) => deployed.has(id) && !runsElsewhere(id, choice))
    .filter((id) => ![deployed.get(id)?.start, takenSinceDeploy.get(id)].includes(keyOf(choice)));
}

export function startIsPending(node: EditorNode, choice: Choice): boolean {
  return pendingIds(node, choice).length > 0;
}

export function noteStartedAgain(id: string, start: Start): void {
  takenSinceDeploy.set(id, keyOf(start));
}

function sourceNodes(): (EditorNode & Choice)[] {
  return RED.nodes.filterNodes({ type: 'salesforce-in' });
}

function noteDeployed(): void {
  takenSinceDeploy.clear();
  for (const node of sourceNodes().filter(({ channel, pushTopic }) => channel || pushTopic)) {
    for (const { id } of placementsOf(node)) deployed.set(id, { start: keyOf(node), subject: subjectOf(node) });
  }
}

/** Node-RED answers a deploy before it has started the new nodes. */
async function onceStarted(node: EditorNode, ids: string[]): Promise<PlacedSource[]> {
  for (let tries = 1; ; tries++) {
    const sources = (await placedSources(node)).sources.filter(({ id }) => ids.includes(id));
    if (sources.every(({ running }) => running) || tries === triesAfterDeploy) return sources;
    await new Promise((resolve) => setTimeout(resolve, pauseBetweenTriesMs));
  }
}

async function offerRewinds(changes: { node: EditorNode & Start; ids: string[] }[]): Promise<void> {
  for (const { node, ids } of changes) {
    for (const { within, running } of await onceStarted(node, ids)) {
      const name = [...within, RED.utils.getNodeLabel(node, node.id)].join(' / ');
      if (running) await offerRewind(running, text('rewind.afterDeploy', { name }), node).catch(notifyFailure);
      else RED.notify(element('p', '', text('rewind.notRunning', { name })), { type: 'warning', timeout: 15_000 });
    }
  }
}

function onDeploy(): void {
  const changes = sourceNodes().map((node) => ({ node, ids: pendingIds(node, node) }));
  noteDeployed();
  offerRewinds(changes.filter(({ ids }) => ids.length > 0)).catch(notifyFailure);
}

export function watchStartChanges(method: 'on' | 'off'): void {
  RED.events[method]('flows:loaded', noteDeployed);
  RED.events[method]('deploy', onDeploy);
}
