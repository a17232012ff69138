const assert = require('node:assert/strict');
const { defaultTimings: timings } = require('../../dist/core/timings.js');
const { Database } = require('../../dist/store/postgres/database.js');
const { PostgresEngine } = require('../../dist/store/postgres/engine.js');
const { behavesAsMemory } = require('../support/memory-behaviour.js');
const { startNodeRed } = require('../support/node-red.js');
const { usePostgres } = require('../support/postgres.js');
const { range } = require('../support/receiving.js');
const { storeOn } = require('../support/stores.js');
const { behavesAsWatch } = require('../support/watch-behaviour.js');
const { useWatching } = require('../support/watching.js');

describe('watch, in PostgreSQL', () => {
  const postgres = usePostgres();
  const storeNode = async () => ({
    id: 'store',
    type: 'event-store',
    credentials: { url: await postgres.newDatabase() },
  });

  describe("a source's memory", () => {
    let url;
    beforeEach(async () => (url = await postgres.newDatabase()));
    behavesAsMemory((options) => storeOn(new PostgresEngine(new Database(url, timings), timings), options));
  });

  describe('on one instance', () => behavesAsWatch(storeNode));

  describe('when the source moves', () => {
    const start = useWatching(storeNode);

    it('takes its values from the local journal, those that are ahead of the checkpoint too', async () => {
      const rig = await start();
      const ids = rig.existing(...range(0, 2500).map((index) => `R${index}`));
      await rig.subscribe({ store: '' });
      await rig.act('pause');
      rig.stage(ids[0], 'Won', { gap: true });
      await rig.until(async () => (await rig.count('notes')) === 1);
      await rig.deploy({ store: '', d: true });
      rig.stage(ids.at(-1), 'Lost');
      await rig.subscribe();
      assert.deepEqual(await rig.transitions(), ['R0 update Open>Won', 'R2499 update Open>Lost']);
      assert.deepEqual([await rig.count('records'), rig.loads().length], [2501, 1]);
    });

    it('goes on with the same values on another instance', async () => {
      const rig = await start();
      const [a] = rig.existing('A');
      await rig.subscribe();
      const standby = await startNodeRed({ flow: rig.flow() });
      await standby.shows('in', 'grey', /standby/);
      rig.stage(a, 'Quoted');
      await rig.drain();
      await rig.red.deploy([]);
      rig.stage(a, 'Won');
      const [{ payload, salesforce }] = await standby.received('events', 1);
      assert.deepEqual(
        [salesforce.previous, payload.StageName, rig.loads().length],
        [{ StageName: 'Quoted' }, 'Won', 1],
      );
    });
  });
});
