import { SettingError } from '../../core/faults.js';
import { monitoredNodes } from '../monitor.js';

export async function actOnNode({ id, ...request }: Record<string, unknown>): Promise<void> {
  const act = monitoredNodes().get(String(id))?.act;
  if (!act) throw new SettingError('This node is not running. Deploy it first.');
  await act(request);
}
