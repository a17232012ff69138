const assert = require('node:assert/strict');
const { randomUUID } = require('node:crypto');
const { gate, heldAtGate, openGate, overBothTransports, range, useNodeRed } = require('../support/receiving.js');

const html = { status: 503, body: '<html>Down</html>', grpc: { code: 14 } };
const accountsIn = (rig) => rig.events.map(({ salesforce }) => salesforce.recordId);

/** Over Pub/Sub it is the publisher that sets `CreatedDate`. */
function publishDated(rig, time) {
  const fields = { CreatedDate: new Date(time).toISOString(), CreatedById: rig.org.userId };
  fields.Order_Number__c = String(rig.ordered++);
  const definition = rig.org.channels.definitionOf('/event/Order__e');
  rig.org.accept({ kind: 'platformEvent', definition, fields, eventId: randomUUID() });
}

describe('salesforce-in under faults', () => {
  const start = useNodeRed();

  overBothTransports(start, (open) => {
    const faults = ['revokeTokens', 'dropClients', 'serverDisconnect', 'resetConnections', 'goSilent'];
    const silence = { cometdSilenceMs: 600, pubsubSilenceMs: 600 };

    it('loses and repeats nothing through each fault, starting at latest', async () => {
      const rig = await open({ batchSize: [3, 1, 7], pollHoldMs: 100, keepaliveMs: 100 }, silence);
      await rig.subscribe();
      for (const fault of faults) {
        const subscribes = rig.sim.count(rig.subscribing);
        rig.sim.trigger(fault);
        rig.order(10);
        await rig.until(
          () => rig.sim.count(rig.subscribing) > subscribes,
          () => `a new subscription after ${fault}`,
        );
        await rig.expectOrders();
      }
      await rig.until(() => rig.subscriptions === 1);
      assert.deepEqual(rig.notices('gap'), []);
    });

    it('resumes from where it is, not from its start', async () => {
      const rig = await open();
      rig.order(50);
      await rig.subscribe({ start: 'earliest' });
      await rig.received(50);
      await rig.duringOutage(() => rig.order(4));
      await rig.expectOrders();
      assert.ok(rig.sim.counters.deliveries <= 56, `${rig.sim.counters.deliveries} deliveries`);
    });

    it('is green only while subscribed', async () => {
      const rig = await open();
      const refusals = rig.sim.fault(rig.subscribing, { ...html, times: Infinity });
      await rig.deploy();
      await rig.until(() => refusals.hits > 2);
      assert.ok(rig.red.statuses('in').every(({ fill }) => fill !== 'green'));
      refusals.clear();
      await rig.subscribed();
      await rig.duringOutage(() => assert.equal(rig.subscriptions, 0));
      await rig.subscribed();
    });

    it('loses nothing in an outage before the first event, and passes over older events only once', async () => {
      const rig = await open();
      rig.order(20);
      rig.passHours(1);
      await rig.subscribe();
      await rig.duringOutage(() => undefined);
      await rig.until(() => rig.sim.counters.deliveries === 20);
      await rig.subscribed();
      await rig.duringOutage(() => rig.order(2));
      await rig.expectOrders([20, 21]);
      assert.equal(rig.sim.counters.deliveries, 23);
    });

    it('does not spend the last of the allocation on a search, and says so', async () => {
      const rig = await open({}, { definitionMs: 1 });
      await rig.subscribe();
      await rig.until(() => rig.sim.count('rest.limits') > 0);
      Object.assign(rig.org.allocations.deliveries, { max: 100, used: 95 });
      rig.sim.trigger('dropClients');
      rig.order(2);
      await rig.notice('allocation', /Waiting for allocation.*95 of its 100/);
      await rig.red.shows('in', 'red', /Waiting for allocation/);
      assert.equal(rig.sim.counters.deliveries, 0);
      rig.sim.trigger('restoreAllocations');
      await rig.expectOrders();
    });

    it('does not search unchecked because one reading of the allocation fails, nor wait for it for ever', async () => {
      const rig = await open({}, { definitionMs: 1 });
      await rig.subscribe();
      await rig.until(() => rig.sim.count('rest.limits') > 0);
      Object.assign(rig.org.allocations.deliveries, { max: 100, used: 95 });
      rig.sim.fault('rest.limits', { ...html, times: 2, onlyNew: true });
      rig.sim.trigger('dropClients');
      rig.order(2);
      await rig.notice('allocation', /Waiting for allocation/);
      assert.equal(rig.sim.counters.deliveries, 0);
      rig.sim.fault('rest.limits', { ...html, times: Infinity });
      await rig.expectOrders();
    });

    it('takes a new event during a search, though its publisher dated it in 1970', async () => {
      const rig = await open();
      await rig.subscribe();
      await rig.duringOutage(() => publishDated(rig, Math.floor(Date.now() / 1000)));
      await rig.expectOrders();
    });

    it('sees no reset of the ids in an event that is dated 0', async () => {
      const rig = await open();
      await rig.subscribe();
      rig.order();
      publishDated(rig, 0);
      await rig.received(2);
      await rig.duringOutage(() => rig.order());
      await rig.expectOrders();
      assert.deepEqual(rig.notices('gap'), []);
    });

    it('keeps its place while deliveries or clients are used up, and names the quota', async () => {
      const rig = await open();
      await rig.subscribe();
      await rig.expectOrders();
      rig.sim.trigger('exhaustDeliveries');
      rig.order(2);
      await rig.red.shows('in', 'red', /daily allocation/);
      rig.org.allocations.clients.max = 0;
      rig.sim.trigger('restoreAllocations');
      await rig.red.shows('in', 'red', /limit of concurrent/);
      rig.org.allocations.clients.max = 1;
      await rig.expectOrders();
    });

    it('survives a broken reply at every stage, with its place unmoved', async () => {
      const rig = await open({}, { requestMs: 2000 });
      await rig.subscribe();
      await rig.expectOrders();
      const broken = [html, { status: 200, body: '', grpc: { code: 13 } }, { reset: true }];
      const stages = rig.transport === 'cometd' ? ['handshake', 'subscribe', 'connect'] : ['getTopic', 'subscribe'];
      const scripted = ['oauth.token', ...stages.map((stage) => `${rig.transport}.${stage}`)].flatMap((kind) =>
        broken.map((fault) => rig.sim.fault(kind, { ...fault, onlyNew: true })),
      );
      rig.sim.trigger('revokeTokens');
      rig.order(3);
      await rig.until(() => scripted.every(({ hits }) => hits > 0) || void rig.sim.trigger('dropClients'));
      await rig.expectOrders();
      assert.deepEqual(rig.notices('gap'), []);
    });

    it('gets unfinished events again after a deploy', async () => {
      const rig = await open();
      await rig.subscribe({ between: [gate("msg.payload.Order_Number__c !== '0'")] });
      rig.order(3);
      await rig.saved(rig.org.events('/event/Order__e')[0].replayId);
      await rig.until(async () => (await heldAtGate(rig.red)) === 2);
      await rig.subscribe();
      await rig.expectOrders();
    });

    it('shows a refused login as a status and a catchable error, and goes on when it works again', async () => {
      const rig = await open();
      await rig.subscribe();
      const refusal = rig.sim.fault('oauth.token', { times: Infinity, oauth: 'no client credentials user enabled' });
      rig.sim.trigger('revokeTokens');
      rig.order(2);
      await rig.until(() => rig.red.messages('errors').some(({ error }) => /Run As/.test(error.message)));
      await rig.red.shows('in', 'red');
      refusal.clear();
      await rig.expectOrders();
    });

    describe('where events share a replay id', () => {
      async function enriched(earlierEvents) {
        const rig = await open({ batchSize: 2 }, { definitionMs: 1 });
        const ids = range(0, 7).map((index) => rig.org.create('Account', { Name: `A${index}` }, { silent: true }));
        await rig.subscribe({ channel: '/data/Sales__chn' });
        for (const index of range(0, earlierEvents)) rig.org.update(ids[index], { Phone: '0' });
        await rig.received(earlierEvents);
        return { rig, ids };
      }

      /** The allocation runs out after three of the seven siblings. */
      async function cutWithinGroup(rig, ids) {
        const { deliveries } = rig.org.allocations;
        const count = rig.events.length;
        deliveries.max = deliveries.used + 3;
        rig.org.update(ids, { Phone: '1' });
        await rig.received(count + 3);
        await rig.red.shows('in', 'red');
        deliveries.max = 1_000_000;
      }

      it('gets the siblings that were cut off, and no other again', async () => {
        const { rig, ids } = await enriched(1);
        await cutWithinGroup(rig, ids);
        await rig.received(8);
        assert.deepEqual(accountsIn(rig), [ids[0], ...ids]);
      });

      it('does so in the very first group', async () => {
        const { rig, ids } = await enriched(0);
        await cutWithinGroup(rig, ids);
        await rig.received(7);
        assert.deepEqual(accountsIn(rig), ids);
      });

      it('does so when the id before has expired, and reports no gap', async () => {
        const { rig, ids } = await enriched(1);
        await rig.idle();
        rig.org.bus.log('/data/Sales__chn').expire();
        await cutWithinGroup(rig, ids);
        await rig.received(8);
        assert.deepEqual(accountsIn(rig), [ids[0], ...ids]);
        assert.deepEqual(rig.notices('gap'), []);
      });
    });

    describe('with an expired position', () => {
      /** Orders 0 and 1 are received, 2 expires unseen, and 3 is retained. */
      async function expired(onExpired) {
        const rig = await open();
        await rig.subscribe({ onExpired });
        rig.order(2);
        await rig.received(2);
        await rig.duringOutage(() => {
          rig.order();
          rig.passHours(73);
          rig.order();
          rig.passHours(1);
        });
        assert.equal((await rig.notice('gap')).policy, onExpired);
        await rig.logs(/may be missing/);
        return rig;
      }

      it('recovers what is retained, and says so once', async () => {
        const rig = await expired('recover');
        await rig.expectOrders([0, 1, 3]);
        await rig.duringOutage(() => rig.order());
        await rig.expectOrders([0, 1, 3, 4, 5]);
        assert.equal(rig.notices('gap').length, 1);
      });

      it('goes on with new events only, if told to', async () => {
        const rig = await expired('latest');
        await rig.subscribed();
        await rig.expectOrders([0, 1]);
      });

      it('stops until it is rewound, if told to', async () => {
        const rig = await expired('stop');
        await rig.red.shows('in', 'red', /stopped/);
        assert.deepEqual(rig.orderNumbers, [0, 1]);
        await rig.act('rewind', { to: 'earliest' });
        // The journal still has the first two, which Salesforce has dropped.
        await rig.expectOrders([0, 1, 0, 1, 3]);
      });

      it('notices it by the time alone, when no event has come yet', async () => {
        const rig = await open();
        await rig.subscribe();
        await rig.duringOutage(() => {
          rig.order();
          rig.passHours(73);
          rig.order();
        });
        await rig.notice('gap', /older than Salesforce keeps/);
        await rig.expectOrders([1]);
      });

      it('leaves another channel of the org alone', async () => {
        const rig = await open();
        const other = { id: 'in2', type: 'salesforce-in', org: 'org', channel: 'Low_Ink__e', transport: rig.transport };
        const more = [
          { ...other, wires: [['other'], ['other']] },
          { id: 'other', type: 'probe', wires: [] },
        ];
        const ink = (Level__c) => rig.org.publish('/event/Low_Ink__e', { Level__c });
        await rig.subscribe({ more });
        await rig.until(() => rig.subscriptions === 2 && rig.red.status('in2').fill === 'green');
        ink(1);
        await rig.expectOrders();
        await rig.red.received('other', 1);
        await rig.duringOutage(() => {
          rig.org.bus.log('/event/Order__e').expire();
          ink(2);
        });
        await rig.notice('gap');
        const levels = (await rig.red.received('other', 2)).map(({ payload }) => payload.Level__c);
        assert.deepEqual(levels, [1, 2]);
      });

      it('takes every event after a migration, though the old ids are in use again', async () => {
        const rig = await open();
        await rig.subscribe();
        rig.order(3);
        await rig.received(3);
        await rig.duringOutage(() => {
          rig.passHours(1);
          rig.sim.trigger('migrateOrg');
          rig.order(6);
        });
        const ids = rig.org.events('/event/Order__e').map(({ replayId }) => replayId);
        assert.deepEqual(ids.slice(3, 6), ids.slice(0, 3));
        await rig.notice('gap', /migration/);
        await rig.expectOrders();
      });
    });

    describe('after kill -9', () => {
      it('has lost nothing although no event had come', async () => {
        const rig = await open();
        await rig.subscribe();
        await rig.red.kill();
        rig.order(3);
        await rig.red.start();
        await rig.expectOrders();
      });

      it('repeats from the first unfinished event, though later ones had finished', async () => {
        const rig = await open();
        await rig.subscribe({ between: [gate("msg.payload.Order_Number__c === '4'")] });
        rig.order(8);
        await rig.received(7);
        await rig.saved(rig.org.events('/event/Order__e')[3].replayId);
        await rig.red.kill();
        rig.order(2);
        rig.events.length = 0;
        await rig.red.start();
        await rig.until(() => heldAtGate(rig.red));
        await openGate(rig.red);
        await rig.received(6);
        assert.deepEqual(rig.orderNumbers.sort(), range(4, 10));
      });
    });
  });

  describe('over Pub/Sub alone', () => {
    it("keeps a quiet channel's position fresh, so that it never expires", async () => {
      const rig = await start('pubsub');
      await rig.subscribe({ channel: '/data/Account' });
      rig.org.create('Account', { Name: 'A' });
      await rig.received(1);
      for (let day = 0; day < 4; day++) {
        rig.sim.clock.advance(24 * 3_600_000);
        rig.sim.trigger('keepalive');
        await rig.saved(rig.org.bus.lastId);
      }
      await rig.duringOutage(() => rig.org.create('Account', { Name: 'B' }));
      assert.equal((await rig.received(2))[1].payload.Name, 'B');
      assert.deepEqual(rig.notices('gap'), []);
      assert.equal(rig.sim.count('rest.query'), 0);
    });

    it('saves no keepalive while an event is unfinished', async () => {
      const rig = await start('pubsub');
      await rig.subscribe({ between: [gate()] });
      rig.order();
      await rig.until(() => heldAtGate(rig.red));
      rig.sim.trigger('keepalive');
      rig.order();
      await rig.until(async () => (await heldAtGate(rig.red)) === 2);
      await rig.red.deploy([]);
      await rig.subscribe();
      await rig.expectOrders();
    });

    it('leaves the position alone when a request is refused for another reason', async () => {
      const rig = await start('pubsub');
      await rig.subscribe();
      await rig.expectOrders();
      const fault = rig.sim.fault('pubsub.subscribe', { times: 3, grpc: { code: 3, errorCode: 'something.new' } });
      rig.order(2);
      await rig.until(() => fault.hits === 3);
      await rig.expectOrders();
      assert.deepEqual(rig.notices('gap'), []);
    });

    it('holds its place while a schema cannot be fetched, and resumes by long ids', async () => {
      const rig = await start('pubsub', { replayIdBytes: 29, strictReplayIds: true });
      const fault = rig.sim.fault('pubsub.getSchema', { times: 2, grpc: { code: 13 } });
      await rig.subscribe();
      rig.order(3);
      await rig.expectOrders();
      await rig.duringOutage(() => rig.order());
      await rig.expectOrders();
      assert.deepEqual([fault.hits, rig.notices('undecodable'), rig.notices('gap')], [2, [], []]);
    });

    it('gives a hint, not a login loop, when a fresh token is refused', async () => {
      const rig = await start('pubsub', { jwtAccessTokens: true }, { retrySlowMs: 60_000 });
      await rig.deploy();
      await rig.red.shows('in', 'red', /switch off "Issue JSON Web/);
      assert.ok(rig.sim.counters.logins <= 3, `${rig.sim.counters.logins} logins`);
    });
  });

  describe('over CometD alone', () => {
    it('recovers the records when polls stayed empty until the position expired', async () => {
      const rig = await start('cometd');
      await rig.subscribe({ channel: '/data/Account' });
      rig.org.create('Account', { Name: 'Before' });
      await rig.received(1);
      rig.sim.behaviour.cometdStalled = true;
      const id = rig.org.create('Account', { Name: 'Withheld' });
      for (const hours of [30, 30]) {
        await rig.duringOutage(() => rig.passHours(hours));
        await rig.subscribed();
      }
      await rig.duringOutage(() => rig.passHours(30));
      await rig.notice('gap');
      await rig.until(() => accountsIn(rig).includes(id));
    });
  });
});
