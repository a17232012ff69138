/** Test connection: who is logged in where, and whether each event API answers. It subscribes to nothing. */
import { probeCometd } from '../streaming/cometd/cometd-transport.js';
import type { Org } from '../org.js';
import { pubsubOf } from '../streaming/pubsub/client.js';
import { topicNotFound } from '../streaming/pubsub/errors.js';
import { queryPage } from '../rest/query.js';
import { soqlText } from '../rest/soql.js';
import type { Check } from './entries.js';
import { explain } from './explain.js';

/** A firewall that drops packets must not keep the other results waiting for long. */
const patienceMs = 15_000;

async function check(
  subject: string,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<string>,
): Promise<Check> {
  const timeout = AbortSignal.timeout(patienceMs);
  try {
    return { subject, ok: true, detail: await work(AbortSignal.any([signal, timeout])) };
  } catch (error) {
    const silence = `No answer in ${patienceMs / 1000} seconds. A firewall or proxy may be blocking it.`;
    return { subject, ok: false, detail: timeout.aborted ? silence : explain(error) };
  }
}

async function fieldOf(org: Org, soql: string, field: string, signal: AbortSignal): Promise<string> {
  const value = (await queryPage(org, 'query', soql, signal)).records[0]?.[field];
  return typeof value === 'string' ? value : '';
}

async function orgName(org: Org, signal: AbortSignal): Promise<string> {
  const { orgId, instanceUrl } = await org.session(signal);
  // Reading the name needs a right that events do not.
  const name = await fieldOf(org, 'SELECT Name FROM Organization', 'Name', signal).catch(() => '');
  return `${name ? `${name} (${orgId})` : orgId}, ${new URL(instanceUrl).host}`;
}

export async function userName(org: Org, signal: AbortSignal): Promise<string> {
  const { userId } = await org.session(signal);
  return (await fieldOf(org, `SELECT Username FROM User WHERE Id = ${soqlText(userId)}`, 'Username', signal)) || userId;
}

/** Refusing this topic is an answer too: it takes a working connection and an accepted token. */
async function askPubsub(org: Org, signal: AbortSignal): Promise<string> {
  try {
    await pubsubOf(org).getTopic('/data/ChangeEvents', signal);
  } catch (error) {
    if (![topicNotFound, 'PUBSUB_NO_ACCESS'].includes((error as { code?: string }).code ?? '')) throw error;
  }
  return '';
}

/** Rejects only when the login fails. Give it an org that has not logged in yet, or a login that no longer works passes. */
export async function testConnection(org: Org, signal: AbortSignal): Promise<Check[]> {
  const session = await org.session(signal);
  // A saved sign-in comes with a session. Only its renewal tries the consumer secret and the refresh token.
  if (org.settings.login.auth === 'browser') await org.renew(session, signal);
  return Promise.all([
    check('org', signal, (limited) => orgName(org, limited)),
    check('user', signal, (limited) => userName(org, limited)),
    check('cometd', signal, (limited) => probeCometd(org, limited).then(() => '')),
    check('pubsub', signal, (limited) => askPubsub(org, limited)),
  ]);
}
