/** The steps of the check, run on the planned flow. They report ids and counts, never the content of an org's records. */
const { randomUUID } = require('node:crypto');
const { isDeepStrictEqual } = require('node:util');
const { until } = require('../../test/support/until.js');
const { withOrg } = require('./set-up-checks.js');
const { stepper } = require('./step.js');

const temporalForms = {
  date: /^\d{4}-\d\d-\d\d$/,
  datetime: /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/,
  time: /^\d\d:\d\d:\d\d\.\d{3}Z$/,
};

async function runChecks(red, plan, report) {
  const step = stepper(report);
  const marker = `Live check ${randomUUID()} äöü €`;
  const wait = (check, what) => until(check, what, plan.waitMs);
  const arrival = (id, matches, what, from = 0) => wait(() => red.messages(`${id} 1`).slice(from).find(matches), what);

  /** The status holds only the start of a long cause, and the log all of it. */
  function causeOf(id) {
    const logged = red.log.split('\n').findLast((line) => line.includes(`:${id}] `));
    return logged?.split(`:${id}] `)[1] ?? red.status(id).text;
  }

  async function subscribed(id) {
    const settled = () => ['green', 'red'].includes(red.status(id).fill) && red.status(id);
    if ((await wait(settled, 'the subscription')).fill === 'red') throw new Error(causeOf(id));
  }

  async function ask(id, msg) {
    const check = randomUUID();
    await red.inject(id, { ...msg, check });
    const outputs = [`${id} 1`, `${id} 2`, 'errors 1'];
    const answer = await wait(
      () => outputs.flatMap((output) => red.messages(output)).find((each) => each.check === check),
      'an answer',
    );
    if (answer.error) throw new Error(answer.error.message);
    return answer;
  }

  const publish = async (id, msg) => (await ask(id, msg)).published;

  function requireSame(messages) {
    const [first, ...others] = messages.map(({ payload }) => payload);
    const names = new Set(messages.flatMap(({ payload }) => Object.keys(payload)));
    const differing = [...names].filter((name) => others.some((other) => !isDeepStrictEqual(other[name], first[name])));
    if (differing.length > 0) throw new Error(`These fields differ: ${differing.join(', ')}.`);
    return `${names.size} fields; replay ids ${messages.map(({ salesforce }) => salesforce.replayId).join(' and ')}`;
  }

  async function checkEvent({ channel, outputs, fields }, sources) {
    for (const output of outputs) {
      const ids = [];
      const published = await step(`publish to ${channel} over ${output}`, async () => {
        while (ids.length < 2) ids.push((await publish(output, { payload: fields })).eventId);
        return ids.join(', ');
      });
      if (!published) continue;
      const is = (index) => (msg) => msg.salesforce.eventId === ids[index];
      const firsts = [];
      for (const { id, label } of sources) {
        const received = await step(`  receive on ${label}`, async () => {
          firsts.push(await arrival(id, is(0), 'the first event'));
          await arrival(id, is(1), 'the second event');
        });
        if (!received) continue;
        await step('  replay from the first to get the second again', async () => {
          const seen = red.messages(`${id} 1`).length;
          await red.inject(id, { action: 'rewind', to: firsts.at(-1).salesforce.replayId });
          await arrival(id, is(1), 'the replayed event', seen);
        });
      }
      if (firsts.length > 1) await step('  the same message on both transports', () => requireSame(firsts));
    }
  }

  async function checkGeneric({ channel }, sources) {
    const send = async () => `fanoutCount ${(await publish('generic', { payload: marker })).fanoutCount}`;
    if (!(await step(`publish to ${channel}`, send))) return;
    for (const { id, label } of sources) {
      await step(
        `  receive on ${label}`,
        async () => void (await arrival(id, (msg) => msg.payload === marker, 'the text')),
      );
    }
  }

  /** Gives the event as the first source had it, which is over CometD. `name` narrows the wait to one object. */
  async function checkWatched({ channel, name }, sources) {
    if (sources.length === 0) return;
    report(
      '',
      `Edit a record of ${name ? `${name}, with its Date, Date/Time and Time fields,` : channel} now: waiting ${plan.waitMs / 1000} s.`,
    );
    const last = sources.at(-1);
    const first = await arrival(last.id, ({ salesforce }) => !name || salesforce.entity === name, 'an event').catch(
      () => undefined,
    );
    if (!first) return report('skipped', `receive on ${last.label}`, 'no event came');
    const { changeType, eventId } = first.salesforce;
    report('ok', `receive on ${last.label}`, `${changeType}, ${Object.keys(first.payload).length} fields`);
    if (sources.length === 1) return first;
    let twin;
    await step('  the same message on both transports', async () => {
      twin = await arrival(
        sources[0].id,
        (msg) => msg.salesforce.eventId === eventId,
        `the event on ${sources[0].label}`,
      );
      return requireSame([twin, first]);
    });
    return twin;
  }

  async function checkSnapshot({ name }) {
    const messages = red.messages('snapshot 1');
    const isFinished = ({ payload }) => payload.type === 'snapshot' && payload.state === 'finished';
    await step(`load a snapshot of ${name}`, async () => {
      await wait(
        () => red.messages('snapshot 2').some(isFinished),
        () => `the end of the snapshot (${causeOf('snapshot')})`,
      );
      const query = `SELECT COUNT() FROM ${name}`;
      const { totalSize } = await withOrg(plan, async (org, signal) => (await org.connection(signal)).query(query));
      const rows = () => messages.filter(({ salesforce }) => salesforce.changeType === 'snapshot');
      await wait(
        () => new Set(rows().map(({ payload }) => payload.Id)).size >= totalSize,
        () => `${totalSize} rows; ${rows().length} came`,
      );
      return `${rows().length} rows of ${Object.keys(rows()[0]?.payload ?? {}).length} fields`;
    });
  }

  /** Salesforce does not document how CometD spells these, so each must equal what a query gives. */
  async function checkTemporalFields({ name }, { payload }) {
    let fields, record;
    const read = await step('  read the record', () =>
      withOrg(plan, async (org, signal) => {
        ({ fields } = await org.describe(name, { signal }));
        record = await (await org.connection(signal)).retrieve(name, payload.Id);
      }),
    );
    for (const [type, form] of read ? Object.entries(temporalForms) : []) {
      const names = fields
        .filter((field) => field.type === type && field.updateable && payload[field.name])
        .map((field) => field.name);
      const label = `  ${type} fields over cometd`;
      if (names.length === 0) {
        report('skipped', label, 'the edit set none');
        continue;
      }
      await step(label, () => {
        const queried = (field) => (type === 'datetime' ? new Date(record[field]).toISOString() : record[field]);
        const wrong = names.filter((field) => !form.test(payload[field]) || payload[field] !== queried(field));
        if (wrong.length === 0) return names.join(', ');
        const shapes = wrong.map((field) => `${field} (${String(payload[field]).replace(/\d/g, '0')})`);
        throw new Error(`These differ from a query's: ${shapes.join(', ')}.`);
      });
    }
  }

  async function checkObject(object, sources) {
    await checkSnapshot(object);
    const event = await checkWatched(object, sources);
    if (event && sources[0].label.endsWith('cometd')) await checkTemporalFields(object, event);
  }

  /** Salesforce documents the client name for single records, but not for the collections that salesforce-write uses. */
  async function checkWrite({ object, fields, clientName }, sources) {
    let id;
    async function checkOrigin(changeType) {
      for (const source of sources) {
        await step(`  the client name in changeOrigin, on ${source.label}`, async () => {
          const isOurs = ({ payload, salesforce }) => payload.Id === id && salesforce.changeType === changeType;
          const { changeOrigin } = (await arrival(source.id, isOurs, 'the change event')).salesforce;
          if (changeOrigin.endsWith(`;client=${clientName}`)) return changeOrigin;
          throw new Error(`It is "${changeOrigin}", so a source cannot tell this Node-RED's own changes.`);
        });
      }
    }
    if (
      !(await step(
        `create a record of ${object}`,
        async () => ({ id } = await publish('create', { payload: fields })).id,
      ))
    )
      return;
    await step('  look it up, with a related field', async () => {
      if (!(await ask('lookup', { payload: id })).payload[0]?.CreatedBy?.Username) throw new Error('It was not found.');
    });
    await checkOrigin('create');
    if (await step(`delete ${id}`, async () => void (await publish('delete', { payload: id }))))
      await checkOrigin('delete');
  }

  async function checkBoomi({ topic, subscription }) {
    for (const mode of ['multi', 'single']) {
      const payload = { check: marker, mode };
      const send = async () =>
        `message id ${(await publish(mode, { payload, properties: { liveCheck: mode } })).messageId}`;
      if (!(await step(`publish to Boomi's ${topic} in ${mode} mode`, send)) || !subscription) continue;
      await step(`  receive from ${subscription}`, async () => {
        const isOurs = (msg) => isDeepStrictEqual(msg.payload, payload) || msg.payload === JSON.stringify(payload);
        const { properties } = await arrival('poll', isOurs, () => `the message (${causeOf('poll')})`);
        return `properties ${JSON.stringify(properties)}`;
      });
    }
  }

  const live = new Set();
  for (const source of plan.sources) {
    if (await step(`subscribe to ${source.label}`, () => subscribed(source.id))) live.add(source);
  }
  const liveOf = ({ sources }) => sources.filter((source) => live.has(source));
  if (plan.event) await checkEvent(plan.event, liveOf(plan.event));
  if (plan.generic) await checkGeneric(plan.generic, liveOf(plan.generic));
  for (const watched of plan.watched ?? []) await checkWatched(watched, liveOf(watched));
  if (plan.object) await checkObject(plan.object, liveOf(plan.object));
  if (plan.write) await checkWrite(plan.write, liveOf(plan.write));
  if (plan.boomi) await checkBoomi(plan.boomi);
}

module.exports = { runChecks };
