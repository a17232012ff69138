/** A node on a tab runs once. A node in a subflow runs once for each instance, under an id of its own. */
import type { RunningNode, RunningNodes } from '../node-red/admin/replies.js';
import { ask } from './admin.js';

export interface Placement {
  /** What it runs as: the ids of the instances around it and its own, joined by dashes. */
  id: string;
  /** The labels of those instances, outermost first. */
  within: string[];
  /** What stands for it on a tab: the outermost instance, or the node itself. */
  shownId: string;
}

export function placementsOf(node: EditorNode): Placement[] {
  const subflow = RED.nodes.subflow(String(node.z));
  if (!subflow) return [{ id: node.id, within: [], shownId: node.id }];
  return RED.nodes.filterNodes({ type: `subflow:${node.z}` }).flatMap((instance) =>
    placementsOf(instance).map(({ id, within, shownId }) => ({
      id: `${id}-${node.id}`,
      within: [...within, instance.name || subflow.name],
      shownId,
    })),
  );
}

/** Undefined for a running node that has been deleted from the canvas. */
export function placementOf(type: string, runningId: string): Placement | undefined {
  return RED.nodes
    .filterNodes({ type })
    .flatMap(placementsOf)
    .find(({ id }) => id === runningId);
}

export interface PlacedSource extends Placement {
  running: RunningNode | undefined;
}

export async function placedSources(node: EditorNode): Promise<{ sources: PlacedSource[]; now: number }> {
  const { nodes, now } = await ask<RunningNodes>('health');
  const sources = placementsOf(node).map((placement) => ({
    ...placement,
    running: nodes.find(({ id, takesActions }) => takesActions && id === placement.id),
  }));
  return { sources, now };
}
