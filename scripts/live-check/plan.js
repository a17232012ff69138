/** Turns the environment into a flow, and into the sentences that say what running it will do. */
const help = `Checks this package against a real Salesforce org and Boomi topic, and prints a report without secrets.
Use a sandbox. Only what you set is contacted: there are no default hosts.

  SF_LOGIN_URL, SF_CLIENT_ID   the org's My Domain address and the app's consumer key
  SF_CLIENT_SECRET             for client credentials; or else
  SF_PRIVATE_KEY, SF_USERNAME  for the JWT bearer flow (SF_AUDIENCE if needed)
  SF_API_VERSION               if not the default
  SF_PUBSUB_ENDPOINT           api.pubsub.salesforce.com:443; without it, Pub/Sub is not checked
  SF_PUBSUB_PLAINTEXT          true for the simulator
  SF_EVENT                     a Platform Event to publish and receive, such as Order__e
  SF_EVENT_FIELDS              its fields as JSON, if any are required
  SF_GENERIC_CHANNEL           a generic channel to publish to and receive from, such as /u/check
  SF_WATCH                     change channels and PushTopics to listen to while you edit a record, separated by commas
  SF_OBJECT                    a small custom object with Date, Date/Time and Time fields, such as Store__c: checks the
                               Tooling calls, a snapshot, and an edit that you make, on a channel of several objects
  SF_OBJECT_CHANNEL            that channel, if not /data/ChangeEvents
  SF_WRITE                     an object with Change Data Capture on, such as Account: creates one record, looks it up
                               and deletes it, and checks that its change events carry the client name
  SF_WRITE_FIELDS              that record's fields as JSON, if a Name is not enough
  BOOMI_URL, BOOMI_TOKEN       a topic's REST URL, and the environment token
  BOOMI_SUBSCRIPTION           a subscription made for this check: reading empties it
  BOOMI_PLATFORM_URL           https://api.boomi.com, to check the topic list; with
  BOOMI_PLATFORM_USER, BOOMI_PLATFORM_TOKEN
  CHECK_WAIT_SECONDS           how long each step may take (60)

  npm run check:live            says what it will do, and asks
  npm run check:live -- --yes   does not ask`;

const clientName = 'node-red-live-check';
const secretNames = ['SF_CLIENT_ID', 'SF_CLIENT_SECRET', 'SF_PRIVATE_KEY', 'BOOMI_TOKEN', 'BOOMI_PLATFORM_TOKEN'];

/** A node with a probe on each output, named `<id> 1` and `<id> 2`. */
function probed(node, outputs = 2) {
  const probes = [1, 2].slice(0, outputs).map((output) => ({ id: `${node.id} ${output}`, type: 'probe', wires: [[]] }));
  return [{ ...node, wires: probes.map(({ id }) => [id]) }, ...probes];
}

function planOf(env) {
  const value = (name) => env[name]?.trim() || undefined;
  // Node-RED fills these in from the environment, so that no secret is written to its files.
  const secret = (name) => value(name) && `\${${name}}`;
  const plan = { actions: [], flow: [], sources: [], secrets: secretNames.map(value).filter(Boolean) };
  const waitSeconds = Number(value('CHECK_WAIT_SECONDS') ?? 60);
  if (!(waitSeconds > 0)) throw new Error('CHECK_WAIT_SECONDS must be a number above 0.');
  plan.waitMs = waitSeconds * 1000;
  const retryMs = Math.round(plan.waitMs / 4);

  if (value('SF_LOGIN_URL')) addSalesforce();
  if (value('BOOMI_URL')) addBoomi();
  plan.flow.push(...probed({ id: 'errors', type: 'catch' }, 1));
  return plan;

  function addSalesforce() {
    const { objectOf, parseChannel, pubsubCarries } = require('../../dist/salesforce/channel.js');
    const pubsub = value('SF_PUBSUB_ENDPOINT') ? ['pubsub'] : [];
    const listen = (typed) => {
      const channel = parseChannel(typed);
      const transports = ['cometd', ...(pubsubCarries(channel) ? pubsub : [])];
      const ids = transports.map((transport) => {
        const id = `in${plan.sources.length}`;
        plan.sources.push({ id, label: `${channel.name} over ${transport}` });
        plan.flow.push(...probed({ id, type: 'salesforce-in', org: 'org', channel: channel.subscription, transport }));
        return id;
      });
      return { channel: channel.name, sources: plan.sources.filter(({ id }) => ids.includes(id)) };
    };
    const output = (id, channel, transport) => {
      plan.flow.push(...probed({ id, type: 'salesforce-out', org: 'org', channel, transport, retryMs }));
      return id;
    };
    const orgNode = (credential) => ({
      id: 'org',
      type: 'salesforce-org',
      auth: value('SF_PRIVATE_KEY') ? 'jwt' : 'client-credentials',
      loginUrl: value('SF_LOGIN_URL'),
      username: value('SF_USERNAME'),
      audience: value('SF_AUDIENCE'),
      apiVersion: value('SF_API_VERSION'),
      clientName,
      pubsubEndpoint: value('SF_PUBSUB_ENDPOINT'),
      pubsubPlaintext: value('SF_PUBSUB_PLAINTEXT'),
      credentials: {
        clientId: credential('SF_CLIENT_ID'),
        clientSecret: credential('SF_CLIENT_SECRET'),
        privateKey: credential('SF_PRIVATE_KEY'),
      },
    });
    plan.flow.push(orgNode(secret));
    plan.org = orgNode(value);

    if (value('SF_EVENT')) {
      const heard = listen(value('SF_EVENT'));
      const outputs = ['rest', ...pubsub].map((transport) => output(transport, heard.channel, transport));
      plan.event = { ...heard, outputs, fields: value('SF_EVENT_FIELDS') ?? '{}' };
      plan.actions.push(
        `publish ${2 * outputs.length} events to ${heard.channel}, with the fields ${plan.event.fields}. Its triggers, flows and subscribers will get them`,
      );
    }
    if (value('SF_GENERIC_CHANNEL')) {
      plan.generic = listen(value('SF_GENERIC_CHANNEL'));
      output('generic', plan.generic.channel, 'rest');
      plan.actions.push(`publish 1 line of text to every subscriber of ${plan.generic.channel}`);
    }
    plan.watched = (value('SF_WATCH')?.split(',') ?? []).filter((typed) => typed.trim()).map(listen);
    if (value('SF_OBJECT')) {
      const own = parseChannel(`/data/${value('SF_OBJECT')}`);
      const name = objectOf(own);
      if (!name) throw new Error("SF_OBJECT must be an object's API name.");
      plan.object = { ...listen(value('SF_OBJECT_CHANNEL') ?? '/data/ChangeEvents'), name, ownChannel: own.name };
      const snapshot = { id: 'snapshot', type: 'salesforce-in', org: 'org', channel: own.name, start: 'snapshot' };
      plan.flow.push(...probed({ ...snapshot, transport: pubsub[0] ?? 'cometd' }));
      plan.actions.push(
        `switch Change Data Capture on for ${name} if it is off, and leave it on`,
        `read every record of ${name}, and subscribe to ${own.name}`,
      );
    }
    if (value('SF_WRITE')) {
      const object = value('SF_WRITE');
      const fields = value('SF_WRITE_FIELDS') ?? '{"Name":"Node-RED live check"}';
      plan.write = { ...listen(`/data/${object}`), object, fields, clientName };
      const lookup = {
        id: 'lookup',
        type: 'salesforce-query',
        mode: 'lookup',
        fields: 'CreatedBy.Username',
        key: 'payload',
      };
      const writes = ['create', 'delete'].map((operation) => ({
        id: operation,
        type: 'salesforce-write',
        operation,
        retryMs,
      }));
      plan.flow.push(...[lookup, ...writes].flatMap((node) => probed({ ...node, org: 'org', object })));
      plan.actions.push(
        `create 1 ${object} with the fields ${fields}, and delete it. Its triggers, flows and subscribers will see both`,
      );
    }
    if (plan.sources.length === 0)
      throw new Error('Set SF_EVENT, SF_GENERIC_CHANNEL, SF_WATCH, SF_OBJECT or SF_WRITE, to say what to check.');
    const labels = plan.sources.map(({ label }) => label).join(', ');
    plan.actions.push(`subscribe to ${labels}. What arrives counts towards the org's allocations`);
    plan.notChecked = pubsub.length ? undefined : 'Pub/Sub was not checked: SF_PUBSUB_ENDPOINT is not set.';
  }

  function addBoomi() {
    const { parseTopicUrl } = require('../../dist/boomi/topic-url.js');
    const { topic } = parseTopicUrl(value('BOOMI_URL'));
    if (!topic) throw new Error("BOOMI_URL must end in the topic's name.");
    const subscription = value('BOOMI_SUBSCRIPTION');
    const common = { environment: 'boomi', topic };
    plan.boomi = { topic, subscription, url: value('BOOMI_URL'), token: value('BOOMI_TOKEN') };
    if (value('BOOMI_PLATFORM_URL')) {
      const [user, token] = [value('BOOMI_PLATFORM_USER'), value('BOOMI_PLATFORM_TOKEN')];
      const origin = URL.parse(value('BOOMI_PLATFORM_URL'))?.origin;
      if (!origin || !user || !token) {
        throw new Error('BOOMI_PLATFORM_URL must be a URL, and needs BOOMI_PLATFORM_USER and BOOMI_PLATFORM_TOKEN.');
      }
      plan.boomi.platform = { origin, user: `BOOMI_TOKEN.${user.replace(/^BOOMI_TOKEN\./i, '')}`, token };
      plan.actions.push(`list the topics of the Boomi environment, at ${origin}`);
    }
    plan.flow.push(
      {
        id: 'boomi',
        type: 'boomi-environment',
        url: value('BOOMI_URL'),
        credentials: { token: secret('BOOMI_TOKEN') },
      },
      ...['multi', 'single'].flatMap((mode) => probed({ id: mode, type: 'boomi-out', ...common, mode, retryMs })),
    );
    plan.actions.push(`publish 2 small JSON messages to the Boomi topic ${topic}`);
    if (!subscription) return;
    plan.flow.push(...probed({ id: 'poll', type: 'boomi-in', mode: 'poll', ...common, subscription }, 1));
    plan.actions.push(`read the subscription ${subscription}, which REMOVES every message that waits in it`);
  }
}

module.exports = { help, planOf };
