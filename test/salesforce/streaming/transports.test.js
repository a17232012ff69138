// Both transports against the simulator, through real sockets.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const net = require('node:net');
const { defaultTimings } = require('../../../dist/core/timings.js');
const { Network } = require('../../../dist/net/network.js');
const { CometdTransport } = require('../../../dist/salesforce/streaming/cometd/cometd-transport.js');
const { Org } = require('../../../dist/salesforce/org.js');
const { PubsubTransport } = require('../../../dist/salesforce/streaming/pubsub/pubsub-transport.js');
const { cleanUp } = require('../../support/clean-up.js');
const { startSimulator } = require('../../support/simulator.js');
const { subscribe } = require('../../support/subscription.js');
const { sleep, until } = require('../../support/until.js');

const ink = '/event/Low_Ink__e';

function transportsFor(sim, timings, pubsubEndpoint = sim.pubsubEndpoint) {
  const all = { ...defaultTimings, retryFirstMs: 2, ...timings };
  const { clientId, clientSecret } = sim.oauth;
  const login = { auth: 'client-credentials', loginUrl: sim.url, clientId, clientSecret };
  const org = new Org({ login, apiVersion: '68.0', pubsubEndpoint, pubsubPlaintext: true }, new Network({}, all), all);
  cleanUp(() => org.close());
  return { cometd: new CometdTransport(org), pubsub: new PubsubTransport(org) };
}

const ledgerIds = (sim, channel) => sim.org.events(channel).map(({ replayId }) => String(replayId));
const messagesOf = ({ events }) =>
  events.flatMap((event) =>
    (event.recordIds.length > 0 ? event.recordIds : [0]).map((_, index) => event.message(index)),
  );
const afterLast = ({ events }) => ({ after: events.at(-1).replayId.token });
const subscribers = ({ counters }) => counters.sessions + counters.openStreams;

describe('the two transports', () => {
  async function readBoth(sim, channel) {
    const both = Object.values(transportsFor(sim)).map((transport) => subscribe(transport, channel));
    await Promise.all(both.map((seen) => seen.received(sim.org.events(channel).length)));
    const [overCometd, overPubsub] = both.map(messagesOf);
    assert.deepEqual(overCometd, overPubsub);
    assert.deepEqual(...both.map(({ events }) => events.map(({ incomplete, time }) => [incomplete, time])));
    return { messages: overPubsub, events: both[0].events };
  }

  for (const cometdDates of ['date', 'datetime']) {
    it(`give the same messages for a day's changes, when CometD spells a Date as a ${cometdDates}`, async () => {
      const sim = await startSimulator({ cometdDates });
      const { org } = sim;
      const lines = Array.from({ length: 100 }, (_, index) => `line ${index} of the description`);
      const acme = org.create('Account', {
        Name: 'Acmé 😀',
        Fax: '1',
        BillingCity: 'Oslo',
        Description: lines.join('\n'),
      });
      const other = org.create('Account', { Name: 'Other' });
      org.update(acme, { Phone: '2', Fax: null });
      org.update(acme, { BillingCity: null });
      org.update([acme, other], { Industry: 'Energy' });
      org.update(acme, { Description: lines.with(3, 'edited').join('\n') });
      org.enablePersonAccounts();
      org.update(org.create('Account', { FirstName: 'A', LastName: 'B' }), { FirstName: null });
      const times = { Opened__c: '2027-01-02', Inspected__c: '2027-01-02T00:00:00.000Z', Opens_At__c: '09:30:00.000Z' };
      const store = org.create('Store__c', { ...times, Site__Latitude__s: 1.5, Site__Longitude__s: 2 });
      org.update(store, { Site__Latitude__s: null, Site__Longitude__s: null });
      org.delete(store);
      org.undelete(store);
      org.overflow('Account');
      org.wildcard('Contact');

      const { messages, events } = await readBoth(sim, '/data/ChangeEvents');
      const { LastModifiedDate } = messages[2].payload;
      assert.deepEqual(messages[2].payload, { Id: acme, Phone: '2', Fax: null, LastModifiedDate });
      assert.match(messages[2].salesforce.commitNumber, /^\d{19}$/);
      const created = messages.find(({ payload }) => payload.Id === store).payload;
      assert.deepEqual(created, { ...created, ...times, Site__Latitude__s: 1.5 });
      assert.deepEqual(events.map(({ incomplete }) => incomplete).filter(Boolean), ['diff', 'overflow', 'overflow']);
    });
  }

  it('give the same messages on an enriched channel, where events share a replay id', async () => {
    const sim = await startSimulator();
    const ids = ['Energy', 'Retail'].map((Industry) => sim.org.create('Account', { Name: 'A', Industry }));
    sim.org.update(ids, { Phone: '1' });
    const updates = (await readBoth(sim, '/data/Sales__chn')).messages.slice(2);
    assert.deepEqual(
      updates.map(({ payload }) => payload.Industry),
      ['Energy', 'Retail'],
    );
    assert.equal(updates[0].salesforce.replayId, updates[1].salesforce.replayId);
    assert.ok(!updates[0].salesforce.changedFields.includes('Industry'));
  });

  it('give the same messages for two types of event, one of which gains a field', async () => {
    const sim = await startSimulator({ cometdDates: 'datetime' });
    sim.org.publish('/event/Order__e', { Order_Number__c: '1', Due__c: '2027-03-04' });
    sim.org.publish(ink, { Level__c: 0.5 });
    sim.org.addField('Low_Ink__e', { name: 'Colour__c', type: 'string' });
    sim.org.publish(ink, { Colour__c: 'cyan' });
    const { messages } = await readBoth(sim, '/event/Orders__chn');
    assert.deepEqual(
      messages.map(({ salesforce }) => salesforce.entity),
      ['Order__e', 'Low_Ink__e', 'Low_Ink__e'],
    );
    assert.deepEqual([messages[0].payload.Due__c, messages[2].payload.Colour__c], ['2027-03-04', 'cyan']);
  });
});

for (const name of ['cometd', 'pubsub']) {
  describe(`the ${name} transport against the simulator`, () => {
    async function start(behaviour, timings) {
      const sim = await startSimulator(behaviour);
      return { sim, transport: transportsFor(sim, timings)[name] };
    }

    it('starts at the latest event, the earliest, or after a typed id, and leaves nothing open', async () => {
      const { sim, transport } = await start({ batchSize: [1, 70, 400] });
      sim.org.flood(ink, 1050);
      const [latest, earliest, typed] = ['latest', 'earliest', { afterShown: ledgerIds(sim, ink)[999] }].map((from) =>
        subscribe(transport, ink, { from }),
      );
      await latest.subscribed();
      sim.org.publish(ink, {});
      await Promise.all([latest.received(1), earliest.received(1051), typed.received(51)]);
      assert.deepEqual(
        [latest.ids(), earliest.ids(), typed.ids()],
        [1050, 0, 1000].map((first) => ledgerIds(sim, ink).slice(first)),
      );
      await Promise.all([latest, earliest, typed].map((seen) => seen.abort()));
      await until(() => subscribers(sim) === 0);
    });

    for (const [fault, pace, logins = 1] of [
      ['revokeTokens', 'now', 2],
      ['serverDisconnect', 'now'],
      ['dropClients'],
      ['resetConnections'],
      ['goSilent'],
    ]) {
      it(`ends once on ${fault}, and resumes with nothing lost or repeated`, async () => {
        const silence = fault === 'goSilent' && { cometdSilenceMs: 1000, pubsubSilenceMs: 1000 };
        const { sim, transport } = await start({}, silence);
        sim.org.flood(ink, 5);
        const first = subscribe(transport, ink);
        await first.received(5);
        await until(() => name === 'pubsub' || sim.count('cometd.connect') >= 2);
        sim.trigger(fault);
        const ending = await first.ended;
        assert.equal(ending.name, 'ConnectionFault');
        assert.ok(pace ? ending.pace === pace : ['now', 'soon'].includes(ending.pace), ending.message);
        sim.org.flood(ink, 5);
        const second = subscribe(transport, ink, { from: afterLast(first) });
        await second.received(5);
        assert.deepEqual([...first.ids(), ...second.ids()], ledgerIds(sim, ink));
        assert.equal(sim.counters.logins, logins);
        await until(() => subscribers(sim) === 1);
      });
    }

    it('names an expired id, a missing channel and a spent allocation', async () => {
      const { sim, transport } = await start();
      const expired = String(sim.org.publish(ink, {}));
      sim.trigger('expireRetention');
      assert.equal(
        (await subscribe(transport, ink, { from: { afterShown: expired } }).ended).code,
        'REPLAY_ID_REFUSED',
      );
      assert.match((await subscribe(transport, '/event/Missing__e').ended).code, /_NOT_FOUND$/);
      sim.org.publish(ink, {});
      sim.trigger('exhaustDeliveries');
      assert.equal((await subscribe(transport, ink).ended).pace, 'quota');
      await until(() => subscribers(sim) === 0);
    });

    it('lets go while the receiver is not ready, and costs one delivery for each event', async () => {
      const { sim, transport } = await start({ noCreditMs: 1500, batchSize: 300 }, { cometdLingerMs: 50 });
      sim.org.flood(ink, 3000);
      const stalled = subscribe(transport, ink, { capacity: 500 });
      await stalled.received(500);
      await until(() => subscribers(sim) === 0);
      assert.ok(sim.counters.deliveries < 3000);
      // Room made before the client has seen the end would turn into credit for a stream that is gone.
      await sleep(500);
      stalled.capacity = Infinity;
      assert.equal(await stalled.ended, 'let go');
      const resumed = subscribe(transport, ink, { from: afterLast(stalled) });
      await resumed.received(3000 - stalled.events.length);
      assert.deepEqual([...stalled.ids(), ...resumed.ids()], ledgerIds(sim, ink));
      assert.equal(sim.counters.deliveries, 3000);
    });

    it('leaves no subscriber behind, whenever it is aborted', async () => {
      const { sim, transport } = await start();
      for (const kind of name === 'cometd' ? ['handshake', 'subscribe', 'connect'] : ['subscribe', 'getTopic']) {
        sim.fault(`${name}.${kind}`, { before: () => void seen.abort(), delayMs: 20 });
        const seen = subscribe(transport, ink);
        assert.equal((await seen.ended).name, 'AbortError');
        await until(() => subscribers(sim) === 0);
        sim.clearFaults();
      }
    });
  });
}

describe('the cometd transport against the simulator, with', () => {
  for (const eventPlacement of ['before', 'after', 'subscribe']) {
    it(`a filtered PushTopic and events placed "${eventPlacement}"`, async () => {
      const sim = await startSimulator({ eventPlacement, filterInChannel: eventPlacement === 'after' });
      const ids = ['Energy', 'Retail', 'Energy'].map((Industry) => sim.org.create('Account', { Name: 'A', Industry }));
      const seen = subscribe(transportsFor(sim).cometd, "/topic/Accounts?Industry='Energy'");
      await seen.received(2);
      assert.deepEqual(
        messagesOf(seen).map(({ topic, payload }) => [topic, payload.Id]),
        [ids[0], ids[2]].map((id) => ['/topic/Accounts', id]),
      );
    });
  }

  it('a 10 MB response that is cut halfway, and then comes whole', async () => {
    const sim = await startSimulator({ batchSize: 4000 });
    const { cometd } = transportsFor(sim);
    const text = 'é😀'.repeat(450);
    sim.org.flood('/u/alerts', 4000, () => text);
    sim.fault('cometd.connect', { cut: true });
    const cut = subscribe(cometd, '/u/alerts');
    assert.equal((await cut.ended).pace, 'soon');
    assert.deepEqual(cut.events, []);
    sim.fault('cometd.connect', { chunkBytes: 65_537 });
    const whole = subscribe(cometd, '/u/alerts');
    await whole.received(4000);
    assert.ok(whole.payloads().every((payload) => payload === text));
  });

  it('no more clients allowed', async () => {
    const sim = await startSimulator();
    const { cometd } = transportsFor(sim);
    sim.org.allocations.clients.max = 1;
    const first = subscribe(cometd, ink);
    await first.subscribed();
    assert.equal((await subscribe(cometd, ink).ended).code, 'COMETD_CLIENT_LIMIT');
    await first.abort();
    await subscribe(cometd, ink).subscribed();
  });
});

describe('the pubsub transport against the simulator, with', () => {
  for (const replayIdBytes of [8, 10, 29]) {
    it(`replay ids of ${replayIdBytes} bytes, of events and keepalives`, async () => {
      const sim = await startSimulator({ replayIdBytes, strictReplayIds: true });
      const { pubsub } = transportsFor(sim);
      sim.org.flood(ink, 2, (index) => ({ Level__c: index }));
      const first = subscribe(pubsub, ink);
      await first.received(2);
      sim.trigger('keepalive');
      await until(() => first.keepalives.length === 1);
      sim.org.publish(ink, { Level__c: 2 });
      for (const [{ token }, levels] of [
        [first.events[0].replayId, [1, 2]],
        [first.keepalives[0], [2]],
      ]) {
        const resumed = subscribe(pubsub, ink, { from: { after: token } });
        await resumed.received(levels.length);
        assert.deepEqual(
          resumed.payloads().map(({ Level__c }) => Level__c),
          levels,
        );
      }
    });
  }

  it('one of three topics failing again and again', async () => {
    const sim = await startSimulator();
    const { pubsub } = transportsFor(sim);
    const others = ['/event/Order__e', '/data/ChangeEvents'].map((channel) => subscribe(pubsub, channel));
    const when = ({ message }) => JSON.stringify(message).includes(ink);
    for (const fault of [...Array(5).fill({ grpc: { code: 13, errorCode: 'service.unavailable' } }), { reset: true }]) {
      const seen = subscribe(pubsub, ink);
      await until(() => sim.counters.openStreams === 3);
      sim.fault('pubsub.subscribe', { ...fault, when });
      assert.match((await seen.ended).pace, /now|soon/);
      await until(() => sim.counters.openStreams === 2);
    }
    assert.deepEqual(
      others.map(({ outcome }) => outcome),
      [undefined, undefined],
    );
  });

  it('a connection that starts to drop every byte', async () => {
    const sim = await startSimulator({ keepaliveMs: 50 });
    const sockets = [];
    const relay = net.createServer((client) => {
      const server = net.connect(sim.pubsubPort, '127.0.0.1');
      sockets.push(...[client, server].map((socket) => socket.on('error', () => {})));
      client.pipe(server).pipe(client);
    });
    await once(relay.listen(0, '127.0.0.1'), 'listening');
    cleanUp(() => (sockets.forEach((socket) => socket.destroy()), relay.close()));
    const { pubsub } = transportsFor(sim, { pubsubSilenceMs: 1000 }, `127.0.0.1:${relay.address().port}`);
    const first = subscribe(pubsub, ink);
    await until(() => first.keepalives.length > 0);
    for (const socket of sockets) socket.unpipe().resume();
    sim.org.publish(ink, {});
    assert.equal((await first.ended).code, 'PUBSUB_SILENT');
    await subscribe(pubsub, ink, { from: { after: first.keepalives.at(-1).token } }).received(1);
    assert.equal(sockets.length, 4);
  });
});
