/** The allocations of the orgs that running nodes use. */
import type { Node, NodeAPI } from 'node-red';
import { asConnectionFault } from '../core/faults.js';
import { allocationsOf } from '../salesforce/catalogue/allocations.js';
import { explain } from '../salesforce/catalogue/explain.js';
import type { Org } from '../salesforce/org.js';
import { deployedConfig, withEnvironment } from './admin/deployed.js';
import type { OrgAllocations } from './admin/replies.js';
import { canvasId } from './compat.js';
import { monitoredNodes } from './monitor.js';
import type { OrgNode } from './org-node.js';

/** A config node in use. Several can lead to one org. */
interface Login {
  id: string;
  name: string;
  org: Org;
}

interface Known extends Pick<OrgAllocations, 'allocations' | 'readAt' | 'problem'> {
  orgId?: string;
  /** A refusal costs an API call too, so the org is not asked again before this. */
  refusedUntil?: number;
}

const knownByOrg = new WeakMap<Org, Known>();

/** In a subflow, each instance can choose the org by a variable, or run its own copy of the config node. */
function orgNodeOf(RED: NodeAPI, node: Node): OrgNode | undefined {
  const { org } = withEnvironment(RED, node.id, { org: deployedConfig(RED, node.type, canvasId(node))?.org });
  if (typeof org !== 'string') return undefined;
  return (RED.nodes.getNode(org) ?? RED.nodes.getNode(`${node.z}-${org}`)) as OrgNode | undefined;
}

function loginsInUse(RED: NodeAPI): Login[] {
  const logins = new Map<Org, Login>();
  for (const { node } of monitoredNodes().values()) {
    const orgNode = orgNodeOf(RED, node);
    if (!orgNode) continue;
    try {
      const { org, release } = orgNode.acquire();
      release();
      logins.set(org, { id: canvasId(orgNode), name: orgNode.name || org.settings.login.loginUrl, org });
    } catch {
      // An org that cannot start has its reason in the states of those nodes.
    }
  }
  return [...logins.values()];
}

function knownOf(org: Org): Known {
  if (!knownByOrg.has(org)) knownByOrg.set(org, { allocations: [] });
  return knownByOrg.get(org)!;
}

/** While the login fails, its address stands for the org. */
async function identityOf({ org }: Login, signal: AbortSignal): Promise<string> {
  const known = knownOf(org);
  known.orgId ??= (await org.session(signal).catch(() => undefined))?.orgId;
  return known.orgId ?? org.settings.login.loginUrl;
}

/** After a failure, the last reading stays, with its age. */
async function read(org: Org, maxAgeMs: number, signal: AbortSignal): Promise<Known> {
  const known = knownOf(org);
  if (Date.now() < (known.refusedUntil ?? 0)) return known;
  try {
    const allocations = await allocationsOf(org, signal, maxAgeMs);
    return Object.assign(known, { allocations, readAt: Math.round(Date.now() - org.limitsAgeMs), problem: undefined });
  } catch (error) {
    const isRefusal = !signal.aborted && known.orgId !== undefined && asConnectionFault(error).pace !== 'soon';
    return Object.assign(known, { problem: explain(error), refusedUntil: isRefusal ? Date.now() + maxAgeMs : 0 });
  }
}

/** One entry for each org, read through the first of its logins that may. Never rejects. */
export async function readAllocations(RED: NodeAPI, maxAgeMs: number, signal: AbortSignal): Promise<OrgAllocations[]> {
  const logins = loginsInUse(RED);
  const identities = await Promise.all(logins.map((login) => identityOf(login, signal)));
  const readOrg = async (identity: string): Promise<OrgAllocations> => {
    const own = logins.filter((_login, index) => identities[index] === identity);
    const readings: Known[] = [];
    for (const { org } of own) {
      readings.push(await read(org, maxAgeMs, signal));
      if (!readings.at(-1)!.problem) break;
    }
    const best = readings.findLast(({ problem }) => !problem) ?? readings.find(({ readAt }) => readAt) ?? readings[0]!;
    const { allocations, readAt, problem } = best;
    return { id: own[0]!.id, name: own[0]!.name, allocations, readAt, problem };
  };
  return Promise.all([...new Set(identities)].map(readOrg));
}
