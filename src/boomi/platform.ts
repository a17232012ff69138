import { ConnectionFault, type Pace } from '../core/faults.js';
import type { Timings } from '../core/timings.js';
import { abortable } from '../net/abortable.js';
import type { HttpRequest, Network } from '../net/network.js';
import { jsonOf, retryAfterMs, type HttpReply } from '../net/reply.js';
import { fieldsOf } from './fields.js';
import { describeReply, quote } from './refusals.js';
import type { EnvironmentAddress } from './topic-url.js';

export interface PlatformSettings {
  origin: string;
  /** With its `BOOMI_TOKEN.` prefix. */
  user: string;
  token: string;
}

export interface Topic {
  name: string;
  subscriptions: string[];
}

/** Few fields, since the API refuses some that it documents, and then fails the whole query. */
const topicsQuery =
  'query ($environmentId: ID!) { eventStreamsTopics(environmentId: $environmentId) { name subscriptions { name } } }';
/** Publishing waits for these requests, so they get less time than others. */
const longestSilenceMs = 10_000;

/** Boomi's admin API: the only way to learn which topics and subscriptions exist. */
export class Platform {
  private known = new Map<string, Topic>();
  private askedAt = -Infinity;
  private asking: Promise<Topic[]> | undefined;
  private latest: Promise<Topic[]> | undefined;

  constructor(
    private readonly settings: PlatformSettings,
    private readonly address: EnvironmentAddress,
    private readonly network: Network,
    private readonly timings: Timings,
  ) {}

  /** Asks Boomi now. Rejects with a ConnectionFault. */
  topics(signal?: AbortSignal): Promise<Topic[]> {
    this.latest = this.asking ??= this.fetchTopics().finally(() => {
      this.asking = undefined;
      this.askedAt = performance.now();
    });
    return abortable(this.latest, signal);
  }

  /** Rejects with a ConnectionFault unless the topic has a subscription, without which Boomi keeps nothing. */
  async requireSubscription(name: string, signal: AbortSignal): Promise<void> {
    const age = performance.now() - this.askedAt;
    if (this.isSubscribed(name) && age < this.timings.definitionMs) return;
    try {
      // Many topics that are held at once share one answer.
      await (age < this.timings.retryFirstMs ? this.latest : this.topics(signal));
    } catch (error) {
      // An outage of the admin API does not stop a topic that had a subscription when it was last seen.
      if (!this.isSubscribed(name)) throw error;
    }
    if (this.isSubscribed(name)) return;
    throw new ConnectionFault(this.whyNothingIsKept(name), { code: 'NO_SUBSCRIPTION', pace: 'soon' });
  }

  private isSubscribed(name: string): boolean {
    return Boolean(this.known.get(name)?.subscriptions.length);
  }

  private whyNothingIsKept(name: string): string {
    if (this.known.has(name)) return `Topic "${name}" has no subscription, so Boomi would keep nothing. Create one.`;
    const similar = [...this.known.keys()].find((other) => other.toLowerCase() === name.toLowerCase());
    const advice = similar ? `Did you mean "${similar}"?` : 'Create it, with a subscription.';
    return `Topic "${name}" does not exist in this Boomi environment. ${advice}`;
  }

  /** Signs in each time: a sign-in lasts five minutes, which is about as long as a list is kept. */
  private async fetchTopics(): Promise<Topic[]> {
    const { user, token } = this.settings;
    const { account, environmentId } = this.address;
    const basic = Buffer.from(`${user}:${token}`).toString('base64');
    const signIn = await this.request([token, basic], {
      method: 'GET',
      path: `/auth/jwt/generate/${encodeURIComponent(account)}`,
      headers: { authorization: `Basic ${basic}` },
    });
    const jwt = signIn.body.toString().trim();
    if (!/^[\w.~+/=-]+$/.test(jwt)) throw platformFault('gave no sign-in token. Check the platform URL.', 'slow');

    const reply = await this.request([jwt], {
      method: 'POST',
      path: '/graphql',
      headers: { authorization: `Bearer ${jwt}`, 'content-type': 'application/json' },
      body: JSON.stringify({ query: topicsQuery, variables: { environmentId } }),
    });
    const topics = topicsIn(jsonOf(reply), jwt);
    this.known = new Map(topics.map((topic) => [topic.name, topic]));
    return topics;
  }

  private async request(secrets: string[], request: Omit<HttpRequest, 'origin'>): Promise<HttpReply> {
    const timeoutMs = Math.min(longestSilenceMs, this.timings.requestMs);
    const reply = await this.network.request({ ...request, origin: this.settings.origin, timeoutMs });
    if (reply.status === 200) return reply;
    const said = describeReply(reply, secrets);
    if (reply.status === 429 || reply.status >= 500) throw platformFault(`is unavailable (${said}).`, 'soon', reply);
    throw platformFault(`refused the request (${said}). ${credentialsAdvice}`, 'slow');
  }
}

const credentialsAdvice =
  'Check the platform user, API token and URL (UK accounts have their own), and that the user has the role ' +
  'Event Streams Access.';

function platformFault(problem: string, pace: Pace, reply?: HttpReply): ConnectionFault {
  const details = { code: 'PLATFORM_FAILED', pace, retryAfterMs: reply && retryAfterMs(reply) };
  return new ConnectionFault(`Boomi's platform API ${problem}`, details);
}

/** GraphQL reports errors, a refused sign-in among them, with status 200. */
function topicsIn(body: unknown, jwt: string): Topic[] {
  const { data, errors } = fieldsOf(body);
  const listed = fieldsOf(data).eventStreamsTopics;
  if (!Array.isArray(listed)) {
    const { message } = fieldsOf(Array.isArray(errors) && errors[0]);
    if (typeof message !== 'string') throw platformFault('gave no list of topics.', 'soon');
    throw platformFault(`did not list the topics (${quote(message, [jwt])}). ${credentialsAdvice}`, 'slow');
  }
  const nameOf = (entry: unknown): string[] => [fieldsOf(entry).name].filter((name) => typeof name === 'string');
  return listed.flatMap((entry) => {
    const { subscriptions } = fieldsOf(entry);
    const names = Array.isArray(subscriptions) ? subscriptions.flatMap(nameOf) : [];
    return nameOf(entry).map((name) => ({ name, subscriptions: names }));
  });
}
