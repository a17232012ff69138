import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Node, NodeAPI, NodeStatus } from 'node-red';
import { carriesSecret } from '../../boomi/receive/webhook-request.js';
import { messageOf } from '../../core/faults.js';
import type { OrgAllocations, RunningNodes } from '../admin/replies.js';
import { readFigures } from '../figures.js';
import { readAllocations } from '../org-allocations.js';
import { eventMonitorProperties } from '../properties/event-monitor.js';
import { readAll, type Values } from '../properties/readers.js';
import { finishSafely, onClose, timingsOf } from '../runtime.js';
import { trackAsPlain } from '../tracking/index.js';
import { Alerts } from './alerts.js';
import { findingsIn } from './findings.js';
import type { MonitorRoutes, Page } from './routes.js';

/** By node id. They outlive a deploy, which must neither repeat an alert nor lose the message that it has cleared. */
const alertsByNode = new Map<string, Alerts>();
/** A reading is shared for `limitsMs`. Asking more often finds a newer one, or gets past a failure. */
const asksPerReading = 15;

/** The newest reading of the orgs' allocations. A slow org holds up no alert. */
class Orgs {
  latest: OrgAllocations[] | undefined;
  private nodeIds = '';
  private due = 0;
  private isReading = false;

  constructor(
    private readonly RED: NodeAPI,
    private readonly signal: AbortSignal,
  ) {}

  async refresh({ nodes, now }: RunningNodes): Promise<void> {
    const nodeIds = nodes.map(({ id }) => id).join();
    if (this.isReading || (now < this.due && nodeIds === this.nodeIds)) return;
    const { limitsMs } = timingsOf(this.RED);
    Object.assign(this, { nodeIds, due: now + limitsMs / asksPerReading, isReading: true });
    this.latest = await readAllocations(this.RED, limitsMs, this.signal).finally(() => (this.isReading = false));
  }
}

function statusOf({ open: { length }, isHealthy }: Alerts): NodeStatus {
  if (length === 0) return { fill: 'green', shape: 'dot', text: 'no alerts' };
  return { fill: isHealthy ? 'yellow' : 'red', shape: 'ring', text: `${length} ${length === 1 ? 'alert' : 'alerts'}` };
}

function answer(response: ServerResponse, status: number, text: string, type = 'text/plain; charset=utf-8'): void {
  response.statusCode = status;
  response.setHeader('Content-Type', type).setHeader('Cache-Control', 'no-store').end(text);
}

export function runMonitor(RED: NodeAPI, node: Node<Values>, config: Values, routes: MonitorRoutes): void {
  const given = { ...config, secret: node.credentials?.secret };
  const { path, secret, afterSeconds } = readAll(eventMonitorProperties, given);
  const timings = timingsOf(RED);
  const alerts = alertsByNode.get(node.id) ?? new Alerts(timings);
  const closed = new AbortController();
  const { signal } = closed;
  const orgs = new Orgs(RED, signal);
  const report = (error: unknown): void => node.error(messageOf(error));

  const health: Page = (_request, response) =>
    alerts.isHealthy ? answer(response, 200, 'OK') : answer(response, 503, 'Failing or lagging');
  const metrics: Page = (request, response) => {
    if (secret && !carriesSecret(request, secret)) {
      response.setHeader('WWW-Authenticate', 'Bearer');
      return answer(response, 401, 'Send the secret as "Authorization: Bearer <secret>".');
    }
    Promise.all([import('./metrics.js'), readFigures()])
      .then(([{ metricsOf }, figures]) => metricsOf(figures, orgs.latest ?? [], alerts.open))
      .then(({ text, contentType }) => answer(response, 200, text, contentType))
      .catch((error: unknown) => {
        report(error);
        answer(response, 500, "The metrics could not be read. The cause is in Node-RED's log.");
      });
  };
  const stopServing = path === undefined ? undefined : routes.add(path, { health, metrics });
  alertsByNode.set(node.id, alerts);

  let shown = '';
  async function look(): Promise<void> {
    const figures = await readFigures();
    if (signal.aborted) return;
    orgs.refresh(figures).catch(report);
    const messages = alerts.update(findingsIn(figures, orgs.latest, afterSeconds * 1000), figures.now);
    for (const message of messages) node.send({ ...message });
    const status = statusOf(alerts);
    if (JSON.stringify(status) !== shown) node.status(status);
    shown = JSON.stringify(status);
  }
  void (async () => {
    while (await sleep(timings.statusMs, true, { signal }).catch(() => false)) await look().catch(report);
  })();

  trackAsPlain(node);
  node.on('input', (msg, send, done) => {
    const finish = (error?: Error): void => finishSafely(node, () => done(error), error);
    import('../journal-actions.js')
      .then(({ journalAction }) => journalAction(RED, msg, signal))
      .then((payload) => send([null, Object.assign(msg, { payload })]))
      .then(() => finish(), finish);
  });
  onClose(node, (removed) => {
    closed.abort();
    stopServing?.();
    if (removed) alertsByNode.delete(node.id);
    node.status({});
  });
}
