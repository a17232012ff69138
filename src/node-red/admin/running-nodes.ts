/** What the sidebar and the dialogs see of deployed sources and outputs. */
import { SettingError } from '../../core/faults.js';
import type { Position } from '../../core/position.js';
import { monitoredNodes } from '../monitor.js';
import type { RunningNodes } from './replies.js';

/** A feed keeps more in its position than users need, such as the ids that a snapshot has reached. */
export function shownPosition(position: Position | undefined): Position | undefined {
  return position && { transport: position.transport, time: position.time, replayId: position.replayId };
}

export function runningNodes(): RunningNodes {
  const nodes = [...monitoredNodes().values()].map((monitored) => {
    const { node, subject, act } = monitored;
    const health = monitored.health();
    const takesActions = act !== undefined;
    return {
      id: node.id,
      type: node.type,
      name: node.name ?? '',
      subject,
      takesActions,
      health: { ...health, position: shownPosition(health.position) },
    };
  });
  return { now: Date.now(), nodes };
}

export async function actOnNode({ id, ...request }: Record<string, unknown>): Promise<void> {
  const act = monitoredNodes().get(String(id))?.act;
  if (!act) throw new SettingError('This node is not running. Deploy it first.');
  await act(request);
}
