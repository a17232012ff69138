const assert = require('node:assert/strict');
const { overBothTransports, range, useNodeRed } = require('../support/receiving.js');

describe('a mistyped replay id as start', () => {
  overBothTransports(useNodeRed(), (open) => {
    const mistyped = { start: 'replayId', replayId: '987654321' };
    const stops = ({ red }) =>
      red.shows('in', 'red', /^stopped: Salesforce does not know replay id 987654321: it is mistyped/);

    it('stops the source, until the setting is mended', async () => {
      const rig = await open();
      rig.order(3);
      await rig.deploy(mistyped);
      await stops(rig);
      assert.deepEqual([rig.events, rig.notices('gap')], [[], []]);
      await rig.deploy({ start: 'replayId', replayId: String(rig.org.events('/event/Order__e')[0].replayId) });
      await rig.received(2);
      await rig.expectOrders([1, 2]);
    });

    it('stops the source, until it is rewound', async () => {
      const rig = await open();
      rig.order(3);
      await rig.deploy(mistyped);
      await stops(rig);
      await rig.act('rewind', { to: 'earliest' });
      await rig.received(3);
      await rig.expectOrders();
    });

    for (const when of ['before', 'after']) {
      it(`does not stop another source that joins the channel ${when} it`, async () => {
        const rig = await open();
        const [, source] = rig.flow({ id: 'b', wires: [['other'], []] });
        const more = [source, { id: 'other', type: 'probe', wires: [] }];
        await rig.deploy(when === 'before' ? { d: true, more } : mistyped);
        await (when === 'before' ? rig.subscribed('b') : stops(rig));
        await rig.deploy({ ...mistyped, more }, 'nodes');
        await rig.subscribed('b');
        if (when === 'before') await stops(rig);
        rig.order(3);
        const numbers = (await rig.red.received('other', 3)).map(({ payload }) => Number(payload.Order_Number__c));
        assert.deepEqual([numbers, rig.events], [range(0, 3), []]);
      });
    }
  });
});
