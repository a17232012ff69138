const assert = require('node:assert/strict');
const { useMariaDb } = require('./support/mariadb.js');
const { useMosquitto } = require('./support/mosquitto.js');
const { useRedis } = require('./support/redis.js');
const { distinct, probe, range, startRig, step } = require('./support/rig.js');
const { useSmtp } = require('./support/smtp.js');
const { sqliteFile } = require('./support/sqlite.js');

const poison = 7;

describe('a third-party sink with a real server', function () {
  this.timeout(120_000);
  const [mariadb, redis, mosquitto, smtp] = [useMariaDb(), useRedis(), useMosquitto(), useSmtp()];

  /** Each is entered at `write`. With `refusing`, it refuses the number `poison` until it is mended. */
  const sinks = {
    async MySQL(refusing) {
      const database = await mariadb.newDatabase();
      const query = (text) => mariadb.query(database, text);
      await query(`CREATE TABLE orders (number int, CONSTRAINT sound CHECK (number <> ${refusing ? poison : -1}))`);
      return {
        server: mariadb,
        nodes: ['mysql'],
        flow: [
          mariadb.configNode(database),
          step('write', "msg.topic = 'INSERT INTO orders VALUES (?)'; msg.payload = [msg.payload]", 'sink'),
          { id: 'sink', type: 'mysql', mydb: 'mariadb', wires: [[]] },
        ],
        written: async () => (await query('SELECT number FROM orders')).map(({ number }) => number),
        mend: () => query('ALTER TABLE orders DROP CONSTRAINT sound'),
      };
    },
    'e-mail'(refusing) {
      smtp.refuses = ({ body }) => refusing && Number(body) === poison;
      return {
        server: smtp,
        nodes: ['email'],
        flow: [smtp.node('write')],
        written: () => smtp.mails.map(({ body }) => body),
        mend: () => (refusing = false),
      };
    },
    async Redis(refusing) {
      await redis.call('FLUSHALL');
      if (refusing) await redis.call('SET', 'special', 'not a list');
      const list = (key) => redis.call('LRANGE', key, 0, -1).catch(() => []);
      return {
        server: redis,
        nodes: ['redis'],
        // Its client keeps commands for a while, and reports nothing meanwhile.
        waitsSilently: true,
        flow: [
          redis.configNode(),
          step(
            'write',
            `msg.topic = msg.payload === '${poison}' ? 'special' : 'orders'; msg.payload = [msg.payload]`,
            'sink',
          ),
          { id: 'sink', type: 'redis-command', server: 'redis', command: 'rpush', wires: [[]] },
        ],
        written: async () => [...(await list('orders')), ...(await list('special'))],
        mend: () => redis.call('DEL', 'special'),
      };
    },
    async 'core MQTT'() {
      const texts = await mosquitto.subscribe('orders');
      return {
        server: mosquitto,
        nodes: [],
        flow: [mosquitto.configNode(), { id: 'write', type: 'mqtt out', broker: 'mosquitto', qos: '1', wires: [] }],
        written: () => texts,
      };
    },
    async SQLite(refusing) {
      const sqlite = sqliteFile();
      await sqlite.query('CREATE TABLE orders (number int)');
      const refusal = `BEFORE INSERT ON orders WHEN new.number = ${refusing ? poison : -1} BEGIN SELECT RAISE(ABORT, 'Refused'); END`;
      await sqlite.query(`CREATE TRIGGER sound ${refusal}`);
      return {
        nodes: ['sqlite'],
        flow: [
          sqlite.configNode(),
          step('write', "msg.topic = 'INSERT INTO orders VALUES ($1)'; msg.payload = [msg.payload]", 'sink'),
          { id: 'sink', type: 'sqlite', mydb: 'sqlite-file', sqlquery: 'msg.topic', wires: [[]] },
        ],
        written: async () =>
          (await sqlite.query('SELECT number FROM orders').catch(() => [])).map(({ number }) => number),
        mend: () => sqlite.query('DROP TRIGGER sound'),
      };
    },
  };

  async function start(make, refusing, options) {
    const sink = await make(refusing);
    const rig = await startRig({
      nodes: sink.nodes,
      flow: [...sink.flow, probe('beside')],
      first: ['write', 'beside'],
      ...options,
    });
    const has = (numbers) =>
      rig.red.until(
        async () => distinct(await sink.written()).length >= numbers.length,
        `${numbers.length} at the sink`,
      );
    rig.expect = async (numbers) => assert.deepEqual(await has(numbers).then(sink.written).then(distinct), numbers);
    rig.expectOnceAtHealthyNodes = (count) => {
      for (const id of ['before', 'beside']) assert.deepEqual(rig.numbersAt(id), range(0, count), id);
    };
    return { sink, rig };
  }

  for (const [name, make] of Object.entries(sinks)) {
    describe(name, () => {
      if (name !== 'SQLite') {
        it('loses nothing to an outage, with deploys during it, and repeats nothing elsewhere', async () => {
          const { sink, rig } = await start(make);
          rig.publish(50);
          await rig.allFinished();
          await sink.server.stop();
          if (name === 'core MQTT') await rig.red.until(() => rig.red.status('write').fill !== 'green');
          rig.publish(100);
          await rig.red.received('beside', 150);
          if (!sink.waitsSilently) await rig.red.shows('in', 'red', /^retrying/);
          await rig.deploy('nodes');
          await rig.deploy('full');
          rig.publish(50);
          await rig.red.received('beside', 200);
          await sink.server.start();
          await rig.expect(range(0, 200));
          await rig.allFinished();
          rig.expectOnceAtHealthyNodes(200);
          if (!sink.waitsSilently) assert.equal((await sink.written()).length, 200);
        });

        it('loses nothing to a kill during an outage', async () => {
          const { sink, rig } = await start(make);
          await sink.server.stop();
          rig.publish(100);
          await rig.red.received('beside', 100);
          await rig.health();
          await rig.red.kill();
          await sink.server.start();
          await rig.red.start();
          await rig.expect(range(0, 100));
        });
      }

      if (name !== 'core MQTT') {
        it('parks a poison event alone, goes on past a window, and writes it once it is mended', async () => {
          const { sink, rig } = await start(make, true, {
            source: { maxInFlight: 20 },
            timings: { parkedFirstMs: 2000, parkedAgainMs: 500 },
          });
          const allBut = (count) => range(0, count).filter((number) => number !== poison);
          let count = 0;
          while ((await rig.health()).counts.parked === 0) {
            rig.publish(25);
            await rig.expect(allBut((count += 25)));
          }
          await rig.red.shows('in', 'yellow', /^1 parked/);
          await rig.deploy('full');
          await sink.mend();
          await rig.allFinished();
          assert.deepEqual(
            (await sink.written()).map(Number).sort((one, other) => one - other),
            range(0, count),
          );
          rig.expectOnceAtHealthyNodes(count);
        });
      }

      it('loses nothing to a kill in mid-stream', async () => {
        const { rig } = await start(make, false, { source: { maxInFlight: 20 } });
        rig.publish(200);
        await rig.red.received('beside', 30);
        await rig.red.kill();
        await rig.red.start();
        await rig.expect(range(0, 200));
      });
    });
  }

  it('sends each mail once, beside and before a database that is down', async () => {
    const sink = await sinks.MySQL();
    const flow = [
      ...sink.flow,
      smtp.node('mail'),
      { id: 'mailed', type: 'complete', scope: ['early'], wires: [['write']] },
      smtp.node('early'),
    ];
    const rig = await startRig({ nodes: ['mysql', 'email'], flow, first: ['mail', 'early'] });
    await mariadb.stop();
    rig.publish(100);
    await rig.counts('retrying', 100);
    await mariadb.start();
    await rig.allFinished();
    assert.deepEqual([distinct(await sink.written()), smtp.mails.length], [range(0, 100), 200]);
  });
});
