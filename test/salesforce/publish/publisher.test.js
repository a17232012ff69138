const assert = require('node:assert/strict');
const avro = require('avsc');
const fc = require('fast-check');
const { SalesforcePublisher } = require('../../../dist/salesforce/publish/publisher.js');
const { brokenReplies } = require('../../support/scripted-org.js');
const { pubsubError, startScriptedPubsub } = require('../../support/scripted-pubsub.js');
const { readFixture } = require('../../support/shared-files.js');
const { sleep, until } = require('../../support/until.js');

const { signal } = new AbortController();
const userId = '005xx0000000001AAA';
const replayId = Buffer.from('00000000001790500000', 'hex');
const avroTypes = { string: 'string', double: 'double', boolean: 'boolean', date: 'long', datetime: 'long' };
const enqueued = { success: true, errors: [{ statusCode: 'OPERATION_ENQUEUED', message: 'uuid', fields: [] }] };
const field = (name, type = 'string', more = {}) => ({ name, type, createable: true, nillable: true, ...more });

/** An org with one Platform Event, whose `fields` a test can change. It accepts whatever it is sent. */
async function start(transport, { name = 'Order__e', fields = [field('Note__c')], ...options } = {}) {
  const server = await startScriptedPubsub();
  const org = { server, fields, description: {}, overRest: [], overPubsub: [], warnings: [] };
  org.schema = () => {
    const stamps = [
      { name: 'CreatedDate', type: 'long' },
      { name: 'CreatedById', type: 'string' },
    ];
    const own = org.fields.map((each) => ({ name: each.name, type: ['null', avroTypes[each.type]], default: null }));
    return { type: 'record', name, fields: [...stamps, ...own] };
  };
  const schemas = new Map();
  const schemaId = () => {
    const id = avro.Type.forSchema(org.schema()).fingerprint('md5').toString('base64url');
    schemas.set(id, org.schema());
    return id;
  };
  server.GetTopic = () => ({ canPublish: true, schemaId: schemaId() });
  server.GetSchema = (request) => ({ schemaJson: JSON.stringify(schemas.get(request.schemaId)) });
  server.Publish = ({ events }) => {
    const type = avro.Type.forSchema(schemas.get(events[0].schemaId));
    org.overPubsub.push(...events.map(({ payload }) => ({ ...type.fromBuffer(payload) })));
    return { results: events.map(() => ({ replayId })), schemaId: schemaId() };
  };
  org.onPost = ({ body }, response) => {
    const { records } = JSON.parse(body);
    org.overRest.push(...records);
    response.json(
      200,
      records.map(() => enqueued),
    );
  };
  org.onGet = (_request, response) => response.json(200, { name, fields: org.fields, ...org.description });
  server.rest.onRest = (request, response) => (request.method === 'POST' ? org.onPost : org.onGet)(request, response);
  org.gets = () => server.rest.requests.filter(({ method }) => method === 'GET').length;

  const publisher = new SalesforcePublisher(server.connect(options), transport, (text) => org.warnings.push(text));
  const channel = name.startsWith('/') ? name : `/event/${name}`;
  org.items = (...payloads) => payloads.map((payload) => publisher.item({ payload }, channel));
  org.send = (items) => publisher.publish(channel, items, signal);
  org.publish = (...payloads) => org.send(org.items(...payloads));
  return Object.assign(org, { publisher });
}

const summary = (outcomes) =>
  outcomes.map((outcome) => outcome?.transport ?? (outcome && `${outcome.name} ${outcome.code}`));

describe('Salesforce publisher', () => {
  it('gives one spelling to each channel, and names what cannot be published to', async () => {
    const { publisher } = await start('auto');
    const names = ['Order__e', ' /EVENT/order__E ', '/u/alerts/ops'].map((name) => publisher.destination(name));
    assert.deepEqual(names, ['/event/Order__e', '/event/Order__e', '/u/alerts/ops']);
    assert.throws(() => publisher.destination('/data/Account'), /Only Salesforce publishes/);
    assert.throws(() => publisher.destination('/topic/Cases'), /Only Salesforce publishes/);
    assert.throws(() => publisher.destination('/event/Orders__chn'), /custom channel/);
    const strict = await start('pubsub');
    assert.throws(() => strict.publisher.destination('/u/alerts'), /does not carry generic/);
  });

  it('sends the same values over both transports, for any event', async () => {
    const fields = ['string', 'double', 'boolean', 'date', 'datetime'].map((type) => field(`${type}__c`, type));
    const [rest, pubsub] = [await start('rest', { fields }), await start('pubsub', { fields })];
    const date = fc.date({ min: new Date('1800-01-01'), max: new Date('3000-01-01'), noInvalidDate: true });
    const values = {
      string__c: fc.string({ unit: 'grapheme' }),
      double__c: fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
      boolean__c: fc.boolean(),
      date__c: date,
      datetime__c: date,
    };
    const payloads = fc.sample(fc.record(values, { requiredKeys: ['boolean__c'] }), { seed: 7, numRuns: 200 });
    await Promise.all([rest.publish(...payloads), pubsub.publish(...payloads)]);

    const fromRest = ({ string__c = null, double__c = null, boolean__c, date__c, datetime__c }) => {
      return [string__c, double__c, boolean__c, Date.parse(date__c) || null, Date.parse(datetime__c) || null];
    };
    const fromPubsub = (event) =>
      fields.map(({ name, type }) => (avroTypes[type] === 'long' ? event[name] || null : event[name]));
    assert.equal(rest.overRest.length, 200);
    assert.deepEqual(pubsub.overPubsub.map(fromPubsub), rest.overRest.map(fromRest));
  });

  for (const transport of ['rest', 'pubsub']) {
    describe(`checks over ${transport}`, () => {
      const sent = (org) => [...org.overRest, ...org.overPubsub];

      it('never sends an event that breaks a rule, and sends its neighbours', async () => {
        const org = await start(transport, { fields: [field('Note__c', 'string', { nillable: false, length: 3 })] });
        const outcomes = await org.publish({ Note__c: 'a' }, {}, { Note__c: 'long' }, { Note__c: 'b' });
        const faults = ['ContentFault REQUIRED_FIELD_MISSING', 'ContentFault STRING_TOO_LONG'];
        assert.deepEqual(summary(outcomes), [transport, ...faults, transport]);
        assert.deepEqual(
          sent(org).map((event) => event.Note__c),
          ['a', 'b'],
        );
      });

      it('picks up a new field, and a longer one, with the first event that needs it', async () => {
        const org = await start(transport, { timings: { retryFirstMs: 60_000 } });
        assert.deepEqual(summary(await org.publish({ Typo__c: 1 })), ['ContentFault INVALID_FIELD']);
        await org.publish({ Note__c: 'old' });
        org.fields = [field('Note__c'), field('New__c', 'string', { length: 1 })];
        await org.publish({ New__c: 'a' });
        org.fields = [field('Note__c'), field('New__c', 'string', { length: 2 })];
        await org.publish({ New__c: 'ab' });
        assert.deepEqual(
          sent(org).map((event) => event.New__c),
          [undefined, 'a', 'ab'],
        );
      });

      it('picks up a field whose type has changed', async () => {
        const org = await start(transport, { fields: [field('Size__c', 'double')] });
        await org.publish({ Size__c: '38' });
        org.fields = [field('Size__c')];
        await org.publish({ Size__c: 'L' });
        assert.deepEqual(
          sent(org).map((event) => event.Size__c),
          [38, 'L'],
        );
      });

      it('spends few describe calls on bad events, and still finds a field that it once refused', async () => {
        const org = await start(transport, { timings: { retryFirstMs: 250 } });
        for (let count = 0; count < 300; count++) await org.publish({ New__c: 1 }, { [`Junk${count}`]: 1 });
        assert.ok(org.gets() <= 8, `${org.gets()} describe calls`);
        const patient = await start(transport);
        await patient.publish({ New__c: 1 });
        patient.fields = [field('New__c')];
        await until(async () => (await patient.publish({ New__c: 1 }))[0].transport);
      });

      it('blames the connection for a missing event or right, and goes on once that is mended', async () => {
        const org = await start(transport);
        const { onGet } = org;
        org.onGet = (_request, response) => response.json(404, [{ errorCode: 'NOT_FOUND', message: 'No' }]);
        await assert.rejects(org.publish({}), { name: 'ConnectionFault', message: /no Platform Event Order__e/ });
        Object.assign(org, { onGet, description: { createable: false } });
        await assert.rejects(org.publish({}), { name: 'ConnectionFault', message: /Grant Create/ });
        org.description = {};
        assert.deepEqual(summary(await org.publish({})), [transport]);
      });
    });
  }

  describe('over REST', () => {
    async function replaying(context, file, names) {
      const [{ request, response }] = JSON.parse(readFixture(context, `even-simpler-salesforce/${file}`)).interactions;
      const org = await start('rest', { name: 'ESF_Sandbox_Event__e', fields: names.map((name) => field(name)) });
      org.onPost = (_request, reply) => reply.json(response.status, response.json);
      return { org, request, response };
    }

    it('sends what a real org was sent, and reads its reply', async function () {
      const { org, request, response } = await replaying(this, 'publish_many.json', ['Message__c']);
      const outcomes = await org.publish(...request.json.records);
      const { url, body } = org.server.rest.requests.at(-1);
      assert.deepEqual([url, JSON.parse(body)], [request.path, request.json]);
      assert.deepEqual(
        outcomes,
        response.json.map(({ errors }) => ({ transport: 'rest', eventId: errors[0].message })),
      );
    });

    it("reads a real org's refusal of one event", async function () {
      const { org, request } = await replaying(this, 'publish_many_bad_field.json', ['Message__c', 'Bogus__c']);
      assert.deepEqual(summary(await org.publish(...request.json.records)), ['rest', 'ContentFault INVALID_FIELD']);
    });

    it("reads a real org's refusal of a whole request", async function () {
      const { org, request } = await replaying(this, 'publish_too_long.json', ['Message__c']);
      await assert.rejects(org.publish(request.json), {
        name: 'ContentFault',
        code: 'STRING_TOO_LONG',
        field: 'Message__c',
      });
    });

    it('does not blame an event for a limit, an outage or a missing right', async () => {
      const org = await start('rest');
      for (const [code, pace] of Object.entries({
        LIMIT_EXCEEDED: 'quota',
        INSERT_UPDATE_DELETE_NOT_ALLOWED_DURING_MAINTENANCE: 'soon',
        PLATFORM_EVENT_PUBLISHING_UNAVAILABLE: 'soon',
        PLATFORM_EVENT_ENCRYPTION_ERROR: 'slow',
        INSUFFICIENT_ACCESS_OR_READONLY: 'slow',
      })) {
        org.onPost = (_request, reply) =>
          reply.json(200, [{ success: false, errors: [{ statusCode: code, message: '' }] }]);
        const [outcome] = await org.publish({});
        assert.deepEqual([outcome.name, outcome.pace], ['ConnectionFault', pace]);
        org.onPost = (_request, reply) => reply.json(400, [{ errorCode: code, message: '' }]);
        await assert.rejects(org.publish({}), { name: 'ConnectionFault', pace });
      }
    });
  });

  describe('over Pub/Sub', () => {
    it('encodes an event as a real org recorded it, as the logged-in user', async function () {
      const { schema } = JSON.parse(readFixture(this, 'even-simpler-salesforce/schema_esf_sandbox_date_event.json'));
      const { record, schema_id } = JSON.parse(
        readFixture(this, 'even-simpler-salesforce/event_esf_sandbox_date_event.json'),
      );
      const fields = [field('When__c', 'datetime'), field('Message__c'), field('Day__c', 'date')];
      const org = await start('pubsub', { name: schema.name, fields });
      org.schema = () => schema;
      const payload = { Day__c: '2026-11-12', When__c: '2026-11-12T10:30:00Z', Message__c: record.Message__c };
      const [receipt] = await org.publish({ ...payload, CreatedById: '005xx0000000009AAA', CreatedDate: 1 });

      const [event] = org.server.calls.at(-1).request.events;
      assert.equal(event.schemaId, schema_id);
      assert.deepEqual(receipt, { transport: 'pubsub', eventId: event.id, replayId: '1544272' });
      assert.deepEqual({ ...org.overPubsub[0], CreatedDate: record.CreatedDate }, { ...record, CreatedById: userId });
      assert.ok(Math.abs(org.overPubsub[0].CreatedDate - Date.now()) < 60_000);
      assert.match(org.warnings.join(), /CreatedById .* ignored/);
    });

    it('fills in the defaults that REST would, with either form of checkbox', async () => {
      const fields = [
        field('On__c', 'boolean', { defaultValue: true }),
        field('Off__c', 'boolean'),
        field('Site__c', 'string', { defaultValueFormula: '"Oslo"' }),
        field('Day__c', 'date', { defaultValueFormula: 'TODAY()' }),
      ];
      const org = await start('pubsub', { fields });
      const schema = org.schema();
      schema.fields[3] = { name: 'Off__c', type: 'boolean' };
      org.schema = () => schema;
      await org.publish({});
      assert.deepEqual(
        fields.map(({ name }) => org.overPubsub[0][name]),
        [true, false, 'Oslo', null],
      );
    });

    it('keeps the ids of events across retries', async () => {
      const org = await start('pubsub');
      const { Publish } = org.server;
      const items = org.items({ Note__c: 'same' }, { Note__c: 'same' });
      org.server.Publish = () => Promise.reject(pubsubError('UNAVAILABLE', 'service.unavailable'));
      await assert.rejects(org.send(items), { name: 'ConnectionFault' });
      org.server.Publish = Publish;
      const ids = (await org.send(items)).map((receipt) => receipt.eventId);
      const sent = org.server.calls.filter(({ method }) => method === 'Publish');
      assert.deepEqual(
        sent.map(({ request }) => request.events.map(({ id }) => id)),
        [ids, ids],
      );
      assert.notEqual(ids[0], ids[1]);
    });

    it('keeps a request under 3 MB and an event under 1 MB, as encoded', async () => {
      const fields = Array.from({ length: 1500 }, (_, index) => field(`F${index}__c`));
      const org = await start('pubsub', { fields });
      const filled = (count) => Object.fromEntries(fields.map(({ name }) => [name, '€'.repeat(count)]));
      const outcomes = await org.publish(filled(250), filled(200), filled(200), filled(200), filled(200));
      assert.deepEqual(summary(outcomes), ['ContentFault TOO_LARGE', 'pubsub', 'pubsub', 'pubsub', undefined]);
    });

    it("tells an event's own refusal from a limit or an outage", async () => {
      const org = await start('pubsub');
      const texts = [
        'The event exceeds the 1 MB size limit',
        'Hourly publish limit exceeded',
        'Service unavailable',
        'Bad value for Credit_Limit__c',
        'INSERT_UPDATE_DELETE_NOT_ALLOWED_DURING_MAINTENANCE: Not now',
      ];
      org.server.Publish = () => ({
        results: [{ replayId }, ...texts.map((msg) => ({ error: { code: 1, msg } })), {}],
      });
      assert.deepEqual(summary(await org.publish({}, {}, {}, {}, {}, {}, {})), [
        'pubsub',
        'ContentFault TOO_LARGE',
        'ConnectionFault LIMIT_EXCEEDED',
        'ConnectionFault PUBSUB_UNAVAILABLE',
        'ContentFault PUBLISH_REFUSED',
        'ConnectionFault INSERT_UPDATE_DELETE_NOT_ALLOWED_DURING_MAINTENANCE',
        'ConnectionFault MALFORMED_REPLY',
      ]);
      await assert.rejects(org.publish({}), { code: 'MALFORMED_REPLY' });
    });

    it('does not blame an event that was refused in an outdated schema', async () => {
      const org = await start('pubsub');
      const { Publish } = org.server;
      org.server.Publish = () => ({ results: [{ error: { code: 1, msg: 'Bad schema' } }], schemaId: 'newer' });
      assert.deepEqual(summary(await org.publish({})), ['ConnectionFault SCHEMA_CHANGED']);
      org.server.Publish = Publish;
      assert.deepEqual(summary(await org.publish({})), ['pubsub']);
      assert.equal(org.server.count('GetTopic'), 2);
    });

    it('waits for a schema that is behind describe, and rejects a field that was deleted', async () => {
      const org = await start('pubsub');
      const { schema } = org;
      const old = schema();
      Object.assign(org, { schema: () => old, fields: [field('Note__c'), field('New__c')] });
      await assert.rejects(org.publish({ New__c: 'a' }), { name: 'ConnectionFault', message: /New__c yet/ });
      org.schema = schema;
      await org.publish({ New__c: 'a' });
      assert.equal(org.overPubsub[0].New__c, 'a');

      org.fields = [field('Note__c')];
      await org.publish({ Note__c: 'its reply names the new schema' });
      await assert.rejects(org.publish({ New__c: 'b' }), { name: 'ConnectionFault' });
      assert.deepEqual(summary(await org.publish({ New__c: 'b' })), ['ContentFault INVALID_FIELD']);
    });
  });

  describe('without Pub/Sub', () => {
    it('auto falls back to REST, says so once, and comes back', async () => {
      const org = await start('auto', { timings: { definitionMs: 20 } });
      org.server.stop();
      for (let round = 0; round < 3; round++) {
        assert.deepEqual(summary(await org.publish({})), ['rest']);
        await sleep(25);
      }
      assert.equal(org.warnings.length, 1);
      assert.match(org.warnings[0], /over REST instead.*ECONNREFUSED/);
      assert.match(org.publisher.detail, /over REST/);
      await org.server.start();
      await until(async () => (await org.publish({}))[0].transport === 'pubsub');
      assert.equal(org.publisher.detail, undefined);
    });

    it('auto uses REST for an event that Pub/Sub does not carry, and Pub/Sub for the others', async () => {
      const refusals = [
        () => Promise.reject(pubsubError('NOT_FOUND', 'topic.not.found')),
        () => Promise.reject(pubsubError('PERMISSION_DENIED', 'topic.meta.permission')),
        () => ({ canPublish: false, schemaId: 'any' }),
      ];
      for (const refuse of refusals) {
        const org = await start('auto');
        const { GetTopic } = org.server;
        org.server.GetTopic = refuse;
        assert.deepEqual(summary([...(await org.publish({})), ...(await org.publish({}))]), ['rest', 'rest']);
        assert.deepEqual([org.warnings.length, org.server.count('GetTopic')], [1, 1]);
        org.server.GetTopic = GetTopic;
        assert.deepEqual(summary(await org.publisher.publish('/event/Other__e', org.items({}), signal)), ['pubsub']);
      }
    });

    it('auto does not fall back for an outage, and pubsub never does', async () => {
      const [auto, strict] = [await start('auto'), await start('pubsub')];
      auto.server.GetTopic = () => Promise.reject(pubsubError('UNAVAILABLE', 'service.unavailable'));
      strict.server.GetTopic = () => Promise.reject(pubsubError('PERMISSION_DENIED', 'service.tenant.license'));
      await assert.rejects(auto.publish({}), /unavailable/);
      await assert.rejects(strict.publish({}), /no licence/);
      assert.deepEqual([...auto.overRest, ...strict.overRest], []);
    });
  });

  describe('generic events', () => {
    async function startGeneric() {
      const org = await start('auto', { name: '/u/alerts' });
      org.onGet = (_request, response) =>
        response.json(200, { records: org.channels, done: true, totalSize: org.channels.length });
      org.channels = [{ Id: '0M6first' }];
      org.onPost = ({ url, body }, response) => {
        if (!url.includes(org.channels[0].Id)) return response.json(404, [{ errorCode: 'NOT_FOUND', message: 'No' }]);
        org.overRest.push(...JSON.parse(body).pushEvents);
        response.json(
          200,
          JSON.parse(body).pushEvents.map(() => ({ fanoutCount: 0, userOnlineStatus: {} })),
        );
      };
      return org;
    }

    it('sends any payload as text of up to 3,000 bytes, to all or to named users', async () => {
      const org = await startGeneric();
      const forUsers = (userIds) => org.publisher.item({ payload: 'hi', userIds }, '/u/alerts');
      await org.send([...org.items('é'.repeat(1500), { a: 1 }, Buffer.from('bytes')), forUsers(` ${userId}`)]);
      assert.deepEqual(
        org.overRest.map(({ payload }) => payload),
        ['é'.repeat(1500), '{"a":1}', 'bytes', 'hi'],
      );
      assert.deepEqual(
        org.overRest.map(({ userIds }) => userIds),
        [[], [], [], [userId]],
      );
      assert.throws(() => org.items(`${'é'.repeat(1500)}x`), { code: 'TOO_LARGE', message: /3,000 bytes/ });
      for (const payload of [null, undefined]) assert.throws(() => org.items(payload), { code: 'NO_PAYLOAD' });
      for (const userIds of [[], '', ['bob'], 5]) assert.throws(() => forUsers(userIds), { field: 'userIds' });
    });

    it('looks the channel up once, and again after it was deleted', async () => {
      const org = await startGeneric();
      await org.publish('a');
      await org.publish('b');
      assert.equal(org.gets(), 1);
      org.channels = [{ Id: '0M6second' }];
      await assert.rejects(org.publish('c'), { name: 'ConnectionFault' });
      org.channels = [];
      await assert.rejects(org.publish('c'), { name: 'ConnectionFault', message: /no generic channel \/u\/alerts/ });
      org.channels = [{ Id: '0M6second' }];
      assert.deepEqual(summary(await org.publish('c')), ['rest']);
    });

    it('takes no broken reply, at any step, for a success or for the fault of an event', async () => {
      const shapes = ['{}', '[]', '[null]', '[{"success":"yes"}]', '{"records":[null],"fields":[null]}'];
      const replies = [...Object.values(brokenReplies), ...shapes.map((text) => (response) => response.end(text))];
      for (const step of ['onGet', 'onPost']) {
        for (const org of [await start('rest'), await startGeneric()]) {
          for (const reply of replies) {
            org[step] = (_request, response) => reply(response);
            const [outcome] = await org.publish({}).catch((fault) => [fault]);
            assert.equal(outcome.name, 'ConnectionFault', `${step} ${reply}: ${outcome}`);
          }
        }
      }
    });
  });
});
