/** The calls behind the dialogs. They come before the flow, which needs Change Data Capture to be on. */
const { Environment } = require('../../dist/boomi/environment.js');
const { parseTopicUrl } = require('../../dist/boomi/topic-url.js');
const { defaultTimings } = require('../../dist/core/timings.js');
const { Network } = require('../../dist/net/network.js');
const { orgSettings } = require('../../dist/node-red/org-settings.js');
const { listChannels } = require('../../dist/salesforce/catalogue/channels.js');
const { enableCapture } = require('../../dist/salesforce/catalogue/set-up.js');
const { parseChannel } = require('../../dist/salesforce/channel.js');
const { Org } = require('../../dist/salesforce/org.js');
const { subjectsOf } = require('../../dist/salesforce/records/scope.js');
const { Visibility } = require('../../dist/salesforce/records/visibility.js');

const network = () => new Network({}, defaultTimings);

/** Runs `work` with the flow's org, outside Node-RED. */
async function withOrg(plan, work) {
  const org = new Org(orgSettings(plan.org, plan.org.credentials), network(), defaultTimings);
  return work(org, AbortSignal.timeout(plan.waitMs)).finally(() => org.close());
}

async function checkObjectSetUp(plan, step) {
  const { name, ownChannel, channel } = plan.object;
  await step('list the channels and what is captured (Tooling)', () =>
    withOrg(plan, async (org, signal) => {
      const { channels, problems } = await listChannels(org, signal);
      if (problems.length > 0) throw new Error(problems.map(({ part, message }) => `${part}: ${message}`).join(' '));
      const entry = channels.find((each) => each.name === ownChannel);
      if (!entry) throw new Error(`${ownChannel} is not among the ${channels.length} channels.`);
      if (!entry.silent) return `${channels.length} channels; capture is on for ${name}`;
      await enableCapture(org, parseChannel(ownChannel), signal);
      return `${channels.length} channels; switched capture on for ${name}`;
    }),
  );
  await step(`find ${name} among the objects of ${channel} (Tooling)`, () =>
    withOrg(plan, async (org, signal) => {
      const objects = (await subjectsOf(org, parseChannel(channel), signal)).map(({ object }) => object);
      if (!objects.includes(name)) throw new Error(`The channel has only ${objects.join(', ')}.`);
      return objects.join(', ');
    }),
  );
  await step(`confirm that the user may see every ${name}`, () =>
    withOrg(plan, async (org) => {
      if (await org.shared(Visibility).seesAll(name, false)) return;
      throw new Error('The org shows neither "View All Data" nor "View All" on the object.');
    }),
  );
}

async function checkTopicList({ boomi, waitMs }, step) {
  const { url, token, platform, topic, subscription } = boomi;
  await step("list Boomi's topics", async () => {
    const environment = new Environment({ url: parseTopicUrl(url), token, platform }, network(), defaultTimings);
    const topics = await environment.platform.topics(AbortSignal.timeout(waitMs)).finally(() => environment.close());
    const ours = topics.find(({ name }) => name === topic);
    if (!ours) throw new Error(`${topic} is not among the ${topics.length} topics.`);
    if (subscription && !ours.subscriptions.includes(subscription)) {
      throw new Error(`${subscription} is not among the subscriptions of ${topic}.`);
    }
    return `${topics.length} topics; ${topic} has ${ours.subscriptions.length} subscriptions`;
  });
}

async function runSetUpChecks(plan, step) {
  if (plan.object) await checkObjectSetUp(plan, step);
  if (plan.boomi?.platform) await checkTopicList(plan, step);
}

module.exports = { runSetUpChecks, withOrg };
