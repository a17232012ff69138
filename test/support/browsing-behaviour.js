const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { Browsing, picky, setMended, summary, untilParked } = require('./browsing.js');
const { healthOf, queryStore } = require('./health.js');
const { gate, openGate, range, useNodeRed } = require('./receiving.js');

const monitor = require.resolve('../../dist/node-red/monitor.js');
const accounts = '/data/AccountChangeEvent';
const output = { id: 'out', type: 'boomi-out', environment: 'boomi', topic: 'orders', wires: [['events'], []] };
const second = { id: 'b', type: 'salesforce-in', org: 'org', channel: accounts, wires: [['other'], []] };
const other = { id: 'other', type: 'probe', wires: [] };
const boomiIn = { type: 'boomi-in', environment: 'boomi', topic: 'orders', subscription: 'node-red', path: 'orders' };
const namesOf = (messages) => messages.map(({ payload }) => payload.Name);

/** What the event browser does, on any engine. `storeNode` gives an `event-store` for a test; without it, the store is SQLite. */
function browsesEvents(storeNode) {
  const startOrg = useNodeRed();

  async function start(timings) {
    const rig = await startOrg('pubsub', { timeScale: 0.05 }, timings);
    const store = await storeNode?.();
    const flow = rig.flow.bind(rig);
    const withStore = (node) =>
      /-(in|out)$/.test(node.type) ? { ...node, store: store?.id, transport: 'pubsub' } : node;
    rig.flow = (properties) => [...flow(properties).map(withStore), rig.sim.boomiNode(), ...(store ? [store] : [])];
    const browse = new Browsing(rig.red);
    await browse.eraseAll();
    await rig.red.deploy([picky()]);
    await setMended(rig.red, false);
    const create = (Name, more) => rig.org.create('Account', { Name, ...more });
    const park = (count) => untilParked(browse, count, () => create('good'));
    return { rig, red: rig.red, org: rig.org, browse, create, park };
  }

  /** Everything that the store holds, as text. */
  async function storedText(red) {
    const tables = await queryStore(
      red,
      'in',
      storeNode
        ? "SELECT tablename AS name FROM pg_tables WHERE tablename LIKE 'salesforce_boomi%'"
        : "SELECT name FROM sqlite_master WHERE type = 'table'",
    );
    const rows = await Promise.all(tables.map(({ name }) => queryStore(red, 'in', `SELECT * FROM ${name}`)));
    const folder = path.join(red.userDir, 'salesforce-boomi');
    const files = fs.existsSync(folder) ? fs.readdirSync(folder).filter((name) => name.startsWith('journal')) : [];
    return JSON.stringify(rows) + files.map((name) => fs.readFileSync(path.join(folder, name), 'latin1')).join();
  }

  it('finds a parked event by its record, shows why, and retries it', async () => {
    const { rig, red, org, browse, create, park } = await start();
    await rig.subscribe({ channel: accounts, between: [picky('out'), output] });
    const id = create('bad one');
    org.update(id, { Name: 'later' });
    await park(1);
    const [, parked] = await browse.lists({ text: id }, ['later waiting', 'bad one parked']);
    assert.deepEqual(
      [parked.nodeId, parked.holderId, parked.recordId, parked.entity, parked.changeType, parked.changes],
      ['in', 'check', id, 'Account', 'create', ['retry', 'sendAgain', 'skip', 'erase']],
    );
    assert.match(parked.error, /"check" failed: .*no such customer/);
    assert.ok(parked.tries >= 3 && parked.due > Date.now() + 3_000_000);
    await browse.lists({ text: 'NO SUCH customer' }, ['bad one parked']);
    await browse.lists({ nodeId: 'check' }, ['bad one parked']);
    const event = `event ${parked.serviceId} of ${id}`;
    await rig.logs(
      new RegExp(`The flow has failed ${event}\\. The function node "check" failed[^]*Parked ${event}\\.`),
    );
    await red.shows('in', 'yellow', new RegExp(`1 parked: .*no such customer \\(${event}\\)`));
    assert.ok(red.statuses('in').some(({ text }) => text?.startsWith('retrying') && text.includes(event)));

    await setMended(red, true);
    assert.deepEqual(await browse.ask('retry', { filter: { ids: [parked.id] } }), { count: 1, elsewhere: 0 });
    const [, done] = await browse.lists({ recordId: id.slice(0, 15) }, ['later done', 'bad one done']);
    assert.deepEqual([done.id, done.tries], [parked.id, parked.tries + 1]);
    const { message, deliveries } = await browse.ask('show', { id: done.id });
    const published = rig.events.find(({ payload }) => payload.Name === 'bad one');
    assert.deepEqual(message.payload, published.payload);
    assert.deepEqual(deliveries[0].receipts, [{ nodeId: 'out', receipt: published.published }]);
    assert.deepEqual(
      deliveries[0].errors.map(({ message, nodeId, count }) => [message, nodeId, count]),
      [[parked.error, 'check', parked.tries]],
    );
    await browse.lists({ text: 'no such customer' }, ['bad one done']);
    await browse.lists({ nodeId: 'out', recordId: id }, ['later done', 'bad one done']);
    await browse.lists({ text: published.published.messageId }, ['bad one done']);
  });

  it('says of each source only what is true', async () => {
    const { rig, red, browse, create } = await start();
    await rig.subscribe({ channel: accounts });
    create('early');
    await browse.lists({}, ['early done']);
    await rig.deploy({ channel: accounts, between: [gate()], more: [second, other] });
    await rig.subscribed('b');
    await red.inject('b', { action: 'pause' });
    create('held');
    await browse.lists({ nodeId: 'in' }, ['held working', 'early done']);
    const [waiting] = await browse.lists({ nodeId: 'b' }, ['held waiting', 'early passed']);
    const { deliveries } = await browse.ask('show', { id: waiting.id });
    assert.deepEqual(deliveries.map(({ nodeId, outcome, holderId }) => [nodeId, outcome, holderId]).sort(), [
      ['b', 'waiting', undefined],
      ['in', 'working', 'gate'],
    ]);
    for (const [outcome, expected] of Object.entries({
      waiting: 'held',
      working: 'held',
      done: 'early',
      passed: 'early',
    }))
      await browse.lists({ outcome }, [`${expected} ${outcome}`]);

    await red.inject('b', { action: 'rewind', to: 'latest' });
    await browse.lists({ nodeId: 'b' }, ['held passed', 'early passed']);
    await openGate(red);
    await browse.counts({}, { done: 2, passed: 2 });
    assert.equal((await browse.ask('count', { of: 'sendAgain' })).count, 2);
    await rig.deploy({ channel: accounts, d: true, more: [second, other] });
    await rig.subscribed('b');
    create('late');
    await browse.lists({ nodeId: 'in' }, ['late waiting', 'held done', 'early done']);
    assert.deepEqual(await browse.ask('skip', { filter: { nodeId: 'in', text: 'late' } }), { count: 0, elsewhere: 1 });
  });

  it('pages, and searches by text and time, as people type them', async () => {
    const { rig, browse, create } = await start();
    await rig.subscribe({ channel: accounts });
    const names = [...range(0, 700).map((n) => `<${n}>`), 'Müller & Söhne', 'Иван Петров', '100% "sure"', 'a\\b_c'];
    const ids = names.map((name) => create(name));
    await rig.received(names.length);
    rig.passHours(1);
    const between = rig.sim.clock.now() - 1000;
    create('new');
    await browse.counts({}, { done: names.length + 1 });
    const rows = await browse.rows({}, 37);
    assert.deepEqual(
      rows.map(summary).reverse(),
      [...names, 'new'].map((name) => `${name} done`),
    );

    const { eventId, replayId } = rig.events[321].salesforce;
    for (const [text, name] of [
      [` ${ids[321].toLowerCase()}\n`, '<321>'],
      [eventId, '<321>'],
      ['"<321>"', '<321>'],
      ['MÜLLER & söhne', names[700]],
      ['иван петров', names[701]],
      ['0% "sure', names[702]],
      ['A\\B_', names[703]],
    ]) {
      // The second search uses what the first has found.
      for (let time = 0; time < 2; time++)
        assert.deepEqual((await browse.rows({ text })).map(summary), [`${name} done`], text);
    }
    assert.ok((await browse.rows({ text: replayId })).some(({ serviceId }) => serviceId === replayId));
    // A short text is not looked for within ids.
    assert.deepEqual(await browse.rows({ text: eventId.slice(0, 7), outcome: 'done', to: between }), []);
    for (const text of ['%_', 'a_b', '\0', '?', "'", '*', '[a-z]', '<3?1>'])
      assert.deepEqual(await browse.rows({ text }), [], text);
    await browse.lists({ from: new Date(between).toISOString() }, ['new done']);
    await browse.counts({ to: between }, { done: names.length });
  });

  it('sends an old change again, followed by the later ones', async () => {
    const { rig, org, browse, create } = await start();
    await rig.subscribe({ channel: accounts });
    const id = create('v1');
    create('another');
    for (const Name of ['v2', 'v3']) org.update(id, { Name });
    const [, v2] = await browse.lists({ recordId: id }, ['v3 done', 'v2 done', 'v1 done']);
    const { count, upTo } = await browse.ask('count', { filter: { text: 'v2' }, of: 'sendAgain' });
    create('v2 too');
    await rig.received(5);
    assert.deepEqual(await browse.ask('sendAgain', { filter: { text: 'v2', upTo } }), {
      count,
      elsewhere: 0,
      leftOut: 0,
    });
    const again = (await rig.received(7)).slice(5);
    assert.deepEqual(namesOf(again), ['v2', 'v3']);
    assert.ok(again.every(({ salesforce }) => salesforce.redelivered));
    assert.equal((await browse.lists({ ids: [v2.id] }, ['v2 done']))[0].tries, 2);
  });

  it('counts the events that a source’s filters keep from being sent again', async () => {
    const { rig, org, browse, create } = await start();
    await rig.subscribe({ channel: accounts, changeTypes: ['update'] });
    org.update(create('created'), { Name: 'updated' });
    const ids = (await browse.lists({}, ['updated done', 'created passed'])).map(({ id }) => id);
    assert.deepEqual(await browse.ask('sendAgain', { filter: { ids } }), { count: 1, elsewhere: 0, leftOut: 1 });
    assert.deepEqual(namesOf(await rig.received(2)), ['updated', 'updated']);
  });

  it('erases the values that are remembered for watch, also of a record that has no event', async () => {
    const { rig, red, org, browse } = await start();
    const [changed, quiet, kept] = ['Zebulon', 'Quentin', 'Kept'].map((Name) =>
      org.create('Account', { Name }, { silent: true }),
    );
    await rig.subscribe({ channel: accounts, watch: 'Name' });
    org.update(changed, { Name: 'Zebulon II' });
    const [row] = await browse.lists({}, ['Zebulon II done']);
    assert.match(await storedText(red), /Quentin/);
    await browse.ask('erase', { filter: { ids: [row.id] } });
    await browse.ask('erase', { filter: { text: quiet } });
    assert.doesNotMatch(await storedText(red), /Zebulon|Quentin/);

    for (const id of [changed, quiet, kept]) org.update(id, { Name: 'anew' });
    const earlier = (await rig.received(4)).map(({ salesforce }) => [salesforce.recordId, salesforce.previous]);
    assert.deepEqual(Object.fromEntries(earlier), { [changed]: {}, [quiet]: {}, [kept]: { Name: 'Kept' } });
  });

  it('skips events that are parked, behind one, or not read yet, for good', async () => {
    const { rig, red, org, browse, create, park } = await start();
    const flow = { channel: accounts, between: [picky()] };
    await rig.subscribe(flow);
    const id = create('bad x');
    for (const Name of ['behind x', 'wanted']) org.update(id, { Name });
    await park(1);
    await rig.act('pause');
    for (const name of ['unread x', 'changed mind x', 'last']) create(name);
    await browse.counts({ outcome: ['parked', 'waiting'], text: ' x"' }, { parked: 1, waiting: 3 });
    assert.deepEqual(await browse.ask('skip', { filter: { text: ' x"' } }), { count: 4, elsewhere: 0 });
    await browse.ask('sendAgain', { filter: { text: 'changed mind' } });
    await red.stop();
    await red.start();
    const wanted = () => namesOf(rig.events).filter((name) => name !== 'good');
    await rig.until(() => wanted().includes('last'));
    assert.deepEqual(wanted(), ['wanted', 'changed mind x', 'last']);
    await browse.lists({ outcome: 'skipped' }, ['unread x skipped', 'behind x skipped', 'bad x skipped']);
    await rig.idle();
    const { waiting, parked } = (await rig.health()).counts;
    assert.deepEqual([waiting, parked], [0, 0]);

    await browse.ask('sendAgain', { filter: { text: 'unread' } });
    await browse.lists({ text: 'unread' }, ['unread x done']);
  });

  it('erases a record from the journal, attempts, outboxes and memory', async () => {
    const { rig, red, org, browse, create, park } = await start();
    await rig.subscribe({
      channel: accounts,
      between: [picky()],
      more: [second, other, { ...output, wires: [[], []] }],
    });
    await rig.subscribed('b');
    await red.inject('b', { action: 'pause' });
    const id = create('Zebulon done');
    const child = create('child', { Description: `of ${id}` });
    for (const Name of ['Zebulon bad', 'Zebulon behind']) org.update(id, { Name });
    await park(1);
    await red.inject('out', { payload: { id, Name: 'Zebulon published' } });
    await browse.lists({ nodeId: 'out' }, ['Zebulon published done']);
    rig.sim.trigger('boomiDown');
    await red.inject('out', [{ payload: { id, Name: 'Zebulon queued' } }, { payload: { Name: 'kept' } }]);
    await browse.lists({ nodeId: 'out', outcome: 'retrying' }, ['kept retrying', 'Zebulon queued retrying']);
    org.update(id, { Name: 'Zebulon last' });
    await browse.lists({ text: 'Zebulon last', nodeId: 'b' }, ['Zebulon last waiting']);
    const { replayId } = rig.events[0].salesforce;
    assert.match(await storedText(red), /Zebulon/);

    assert.equal((await browse.ask('count', { filter: { recordId: id }, of: 'erase' })).count, 6);
    assert.deepEqual(await browse.ask('erase', { filter: { recordId: id } }), { count: 6, elsewhere: 0 });
    assert.doesNotMatch(await storedText(red), /Zebulon/);
    assert.deepEqual(await browse.rows({ text: 'Zebulon' }), []);
    rig.sim.trigger('boomiUp');
    await red.inject('b', { action: 'resume' });
    await browse.counts({ outcome: ['waiting', 'working', 'retrying', 'parked'] }, {});
    await rig.until(async () => (await healthOf(red, 'b')).counts.waiting === 0);
    assert.deepEqual(new Set(namesOf(red.messages('other'))), new Set(['child', 'good']));
    assert.deepEqual(namesOf(rig.sim.boomi.messages().map(({ payload }) => ({ payload: JSON.parse(payload) }))), [
      'Zebulon published',
      'kept',
    ]);
    await red.shows('in', 'green');

    // An erased event still marks its place.
    const [before, { deliveries }] = [rig.events.length, rig.sim.counters];
    await rig.act('rewind', { to: replayId });
    await rig.received(before + 1);
    org.update(id, { Name: 'anew' });
    await rig.until(() => namesOf(rig.events).includes('anew'));
    assert.equal(rig.events[before].salesforce.recordId, child);
    assert.deepEqual(new Set(namesOf(rig.events.slice(before))), new Set(['child', 'good', 'anew']));
    assert.equal(rig.sim.counters.deliveries, deliveries + 1);
    assert.doesNotMatch(await storedText(red), /Zebulon/);
  });

  it('lists, retries, skips and sends again the messages of an outbox', async () => {
    const { rig, red, browse, create } = await start({ retryFirstMs: 60_000, retryLongestMs: 60_000 });
    await rig.subscribe({ channel: accounts, between: [output] });
    const headers = { Authorization: 'Bearer t0p-secret', accept: 'text/plain' };
    const nested = { request: { headers }, log: 'sent Authorization: Basic t0p-secret' };
    rig.sim.trigger('boomiDown');
    await red.inject(
      'out',
      ['one', 'two', 'three'].map((Name) => ({ payload: { Name, ...nested }, headers })),
    );
    await red.shows('out', 'red');
    create('tracked');
    await browse.counts({ nodeId: 'out' }, { retrying: 4 });
    const [two] = await browse.lists({ text: 'two' }, ['two retrying']);
    const answers = [two, await browse.ask('show', { id: two.id }), await browse.ask('download', {})];
    assert.doesNotMatch(JSON.stringify(answers), /t0p-secret/);
    assert.equal(answers[1].message.payload.request.headers.accept, 'text/plain');

    await browse.ask('skip', { filter: { ids: [two.id] } });
    rig.sim.trigger('boomiUp');
    assert.equal((await browse.ask('retry', { filter: { nodeId: 'out' } })).count, 3);
    await browse.counts({ nodeId: 'out' }, { done: 3, skipped: 1 });
    assert.deepEqual(namesOf(rig.events), ['one', 'three', 'tracked']);
    const [one] = await browse.rows({ text: '"one' });
    assert.deepEqual(
      (await browse.ask('show', { id: one.id })).deliveries[0].receipts[0].receipt,
      rig.events[0].published,
    );
    await browse.ask('sendAgain', { filter: { outcome: 'skipped' } });
    assert.equal((await rig.received(4))[3].payload.Name, 'two');

    await red.inject('out', { payload: Buffer.from([0xff]).toJSON(), properties: 'not an object' });
    const [parked] = await browse.lists({ outcome: 'parked' }, ['Buffer parked']);
    await browse.ask('retry', { filter: { ids: [parked.id] } });
    await rig.until(async () => (await browse.rows({ outcome: 'parked' }))[0]?.tries === 2);
    await browse.ask('skip', { filter: { outcome: 'parked' } });
    assert.equal((await healthOf(red, 'out')).counts.parked, 0);
  });

  it('downloads events, and plays them into another source', async () => {
    const { rig, red, org, browse, create } = await start();
    await rig.subscribe({ channel: accounts, more: [{ ...second, channel: '/event/Order__e' }, other] });
    await rig.subscribed('b');
    org.update(create('first'), { Name: 'second' });
    await browse.counts({}, { done: 2 });
    const { lines, count, cursor } = await browse.ask('download', { filter: { nodeId: 'in' } });
    assert.deepEqual([count, cursor], [2, undefined]);
    await assert.rejects(browse.ask('play', { nodeId: 'b', lines: `${lines}\n{"payload":` }), /Line 4 is not JSON/);
    await assert.rejects(browse.ask('play', { nodeId: 'events', lines }), /only into a source/);
    await browse.ask('play', { nodeId: 'b', lines: `\ufeff${lines.replaceAll('\n', '\r\n\r\n')}` });
    const withoutToken = (messages) => messages.map((msg) => ({ ...msg, _msgid: undefined, _delivery: undefined }));
    assert.deepEqual(withoutToken(await red.received('other', 2)), withoutToken(rig.events));
    await browse.lists({ nodeId: 'b' }, ['second done', 'first done']);
  });

  it('browses and erases polled messages', async () => {
    const { rig, red, browse } = await start();
    await rig.deploy({ ...boomiIn, mode: 'poll' });
    await red.shows('in', 'green');
    const messageId = rig.sim.boomi.publish('orders', '{"Name":"first"}', { authorization: 't0p-secret' });
    const [first] = await browse.lists({ nodeId: 'in', text: messageId }, ['first done']);
    assert.deepEqual((await browse.ask('show', { id: first.id })).message.properties, { authorization: '[hidden]' });
    await rig.act('pause');
    for (const Name of ['Zebulon', 'third', 'Zebulon']) rig.sim.boomi.publish('orders', JSON.stringify({ Name }));
    await browse.counts({ nodeId: 'in' }, { waiting: 3, done: 1 });
    await browse.ask('erase', { filter: { text: 'zebulon' } });
    await browse.ask('sendAgain', { filter: { ids: [first.id] } });
    await rig.act('resume');
    await browse.lists({}, ['third done', 'first done']);
    assert.deepEqual(namesOf(await rig.received(3)), ['first', 'first', 'third']);
    await rig.until(async () => (await rig.health()).counts.waiting === 0);
  });

  it('lists what a webhook has finished, refused and taken over', async () => {
    const { rig, red, browse } = await start({ silentNodeMs: 50 });
    const silent = { id: 'keep', type: 'function', outputs: 1, wires: [['events']] };
    silent.func = "if (msg.payload === 'kept') return void context.set('kept', msg); return msg;";
    await rig.deploy({ ...boomiIn, credentials: { secret: 't0p-secret' }, between: [picky('keep'), silent] });
    await red.shows('in', 'green');
    const headers = { authorization: 'Bearer t0p-secret', connection: 'close' };
    const post = async (body) => (await fetch(`${red.url}/boomi/orders`, { method: 'POST', headers, body })).status;
    assert.deepEqual([await post('fine'), await post('bad'), await post('kept')], [200, 500, 200]);
    const [, refused] = await browse.lists({ nodeId: 'in' }, ['kept unconfirmed', 'bad refused', 'fine done']);
    assert.deepEqual([refused.holderId, refused.changes], ['check', ['erase']]);
    await browse.ask('skip', { filter: { outcome: 'unconfirmed' } });
    await browse.ask('erase', { filter: { ids: [refused.id] } });
    await browse.lists({ nodeId: 'in' }, ['kept skipped', 'fine done']);
  });

  it('keeps showing a parked event after its entry has been pruned', async () => {
    const { rig, red, browse, create, park } = await start();
    const orgNode = rig.sim.orgNode.bind(rig.sim);
    rig.sim.orgNode = () => orgNode({ keepDays: 0 });
    await rig.subscribe({ channel: accounts, between: [picky()] });
    const id = create('bad');
    await park(1);
    const prune = () =>
      red.evaluate((_RED, file) => require(file).monitoredNodes().get('in').journal.store.pruner.run(), monitor);
    await rig.until(async () => (await prune(), (await browse.rows()).length === 1));
    await browse.lists({ recordId: id }, ['bad parked']);
    await setMended(red, true);
    await browse.ask('sendAgain', { filter: { recordId: id } });
    await rig.until(() => namesOf(rig.events).includes('bad'));
    await red.shows('in', 'green');
  });
}

module.exports = { browsesEvents };
