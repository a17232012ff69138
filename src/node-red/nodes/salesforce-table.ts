import type { Node, NodeAPI } from 'node-red';
import { messageOf, SettingError } from '../../core/faults.js';
import type { Health } from '../../core/health.js';
import type { Message } from '../../core/message.js';
import { Definitions, type TableReport } from '../../tables/definitions.js';
import { TablePublisher } from '../../tables/publisher.js';
import { Schema } from '../../tables/schema.js';
import { Verifier, type VerifyRequest } from '../../tables/verifier.js';
import type { VerifyReport } from '../../tables/verify-report.js';
import { startWith } from '../sharing.js';
import type { Config } from '../on-first-use.js';
import { runOutput } from '../output-node.js';
import { readAll } from '../properties/readers.js';
import { salesforceTableProperties } from '../properties/salesforce-table.js';
import { timingsOf } from '../runtime.js';
import { flag, requiredConfigNode, text } from '../settings.js';
import type { EventStoreNode } from '../event-store-node.js';
import type { OrgNode } from '../org-node.js';

export interface TableNode extends Node {
  /** Absent if the node did not start. */
  verifier?: Verifier;
}

export function start(RED: NodeAPI, node: TableNode, config: Config): void {
  const settings = readAll(salesforceTableProperties, config);
  const url = requiredConfigNode<EventStoreNode>(RED, config.database, 'event-store').url();
  const configNode = requiredConfigNode<OrgNode>(RED, config.org, 'salesforce-org');

  function report(payload: TableReport | VerifyReport): void {
    if (payload.type === 'verify' && !payload.equal) node.warn(payload.message);
    else node.log(payload.message);
    node.send([null, { topic: payload.table, payload }]);
  }

  startWith(configNode.acquire(), ({ org, release }) => {
    const schema = new Schema(settings.schema, url, timingsOf(RED));
    const definitions = new Definitions(org, schema, settings.onDelete === 'mark', report);
    const verifier = new Verifier({ org, schema, definitions, report, progressed: () => monitor.changed() });
    const monitor = runOutput(RED, node, {
      publisher: new TablePublisher(org, schema, definitions),
      config,
      destination: { label: 'Schema', value: settings.schema, type: 'str' },
      rejectedOutput: false,
      intercept(msg, _send, done) {
        // A record is written whatever else the flow has put on its message.
        if (msg.action === undefined || (msg.salesforce as Message | undefined)?.recordId) return false;
        act(verifier, msg)
          .then(() => done(), done)
          .catch((error: unknown) => node.error(`The action's result could not be passed on: ${messageOf(error)}`));
        return true;
      },
      health: (health) => healthOf(health, verifier),
      async afterClose() {
        await verifier.close();
        await schema.close().finally(release);
      },
    });
    node.verifier = verifier;
  });
}

async function act(verifier: Verifier, msg: Message): Promise<void> {
  const failed = (await verifier.verify(requestIn(msg))).filter(({ error }) => error !== undefined);
  if (failed.length > 0) throw new Error(failed.map(({ table, error }) => `${table}: ${error}`).join(' '));
}

function requestIn({ action, entity, repair }: Message): VerifyRequest {
  if (text(action, 'msg.action').toLowerCase() !== 'verify') throw new SettingError('msg.action must be "verify".');
  if (entity != null && typeof entity !== 'string') throw new SettingError("msg.entity must be an object's API name.");
  if (typeof repair === 'object' && repair !== null) throw new SettingError('msg.repair must be true or false.');
  return { entity: entity?.trim() || undefined, repair: repair == null || flag(repair, 'msg.repair') };
}

function healthOf(health: Health, verifier: Verifier): Health {
  if (health.level === 'failing') return health;
  const report = verifier.current;
  if (report) return { ...health, level: 'waiting', state: 'verifying', detail: report.entity };
  return health.level === 'ok' ? { ...health, state: 'writing' } : health;
}
