/** HTTP Request completes without an error on any status, though these mean that the request was not carried out. */
import type { Cargo } from './cargo.js';
import { type FlowMessage, labelOf, type RuntimeNode } from './internals.js';
import { type Manifest, stamp } from './manifest.js';

const passingRefusals = new Set([401, 403, 408, 429]);

/**
 * A refused response gets a token of its own. That tells a repeat of this request, which mends the refusal, from
 * another request for the same event, which does not.
 */
export function judgeResponse(node: RuntimeNode, msg: FlowMessage, cargo: Cargo, manifest: Manifest): void {
  const { statusCode, responseUrl: url } = msg;
  if (typeof statusCode !== 'number' || cargo.openTrips === 0) return;
  const repeated = cargo.refusals?.filter(
    (refusal) => !refusal.dealtWith && (refusal.failure.nodeId === node.id || refusal.url === url),
  );
  if (statusCode < 500 && !passingRefusals.has(statusCode)) {
    for (const refusal of repeated ?? []) refusal.dealtWith = true;
  } else if (!repeated?.length) {
    const refusal = {
      failure: { message: `${labelOf(node)} got HTTP ${statusCode}.`, nodeId: node.id },
      url,
      dealtWith: false,
    };
    const branch = manifest.branch(cargo, node.id);
    branch.refusals = [...(cargo.refusals ?? []), refusal];
    for (const trip of branch.trips) (trip.refusals ??= []).push(refusal);
    stamp(msg, branch);
  }
}
