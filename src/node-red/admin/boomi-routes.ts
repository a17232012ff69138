/** What the dialogs ask of a Boomi environment. */
import type { NodeAPI } from 'node-red';
import type { Environment } from '../../boomi/environment.js';
import { messageOf } from '../../core/faults.js';
import type { Check } from '../../salesforce/catalogue/entries.js';
import { draftOf } from './draft.js';
import type { Topics } from './replies.js';
import { adminRoute } from './route.js';
import { startSimulatorOf } from './simulator-draft.js';

async function testEnvironment(environment: Environment, signal: AbortSignal): Promise<{ checks: Check[] }> {
  await environment.check(signal);
  const checks = [{ subject: 'token', ok: true, detail: 'answers, and did not refuse the token' }];
  const topics = await environment.platform?.topics(signal).then(
    (listed) => {
      const without = listed.filter((topic) => topic.subscriptions.length === 0).length;
      return { ok: true, detail: `${listed.length} found${without > 0 ? `, ${without} without a subscription` : ''}` };
    },
    (error: unknown) => ({ ok: false, detail: messageOf(error) }),
  );
  return { checks: topics ? [...checks, { subject: 'platform', ...topics }] : checks };
}

export function registerBoomiRoutes(RED: NodeAPI): void {
  const route = (path: string, work: (environment: Environment, signal: AbortSignal) => Promise<unknown>): void =>
    adminRoute(RED, `environment/${path}`, 'write', async (body, signal) => {
      const { config, credentials } = draftOf(RED, 'boomi-environment', body.draft);
      await startSimulatorOf(RED, body.draft);
      const { environmentOf } = await import('../nodes/boomi-environment.js');
      const environment = environmentOf(RED, config, credentials);
      return work(environment, signal).finally(() => environment.close());
    });

  route('test', testEnvironment);
  route('topics', async ({ platform }, signal): Promise<Topics> => ({ topics: await platform?.topics(signal) }));
}
