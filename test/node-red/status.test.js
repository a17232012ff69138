const assert = require('node:assert/strict');
const fc = require('fast-check');
const { statusOf } = require('../../dist/node-red/monitor.js');

const health = { level: 'ok', state: 'subscribed', total: 0, inFlight: 0 };
const cause = 'The function node 4fe846cc6dff2201 failed: no such customer';

describe("a node's status", () => {
  it('shows the most that fits', () => {
    for (const [change, text] of [
      [{ detail: 'Pub/Sub' }, 'subscribed: Pub/Sub'],
      [{ detail: 'Pub/Sub', total: 12, inFlight: 3 }, 'subscribed: Pub/Sub · 12 done'],
      [{ detail: 'Pub/Sub', total: 1_234_567 }, 'Pub/Sub · 1234k done'],
      [{ detail: 'snapshot Account 40%', total: 4000 }, 'snapshot Account 40%'],
      [{ state: 'publishing', detail: 'over REST, as Pub/Sub cannot be reached', total: 5 }, 'publishing · 5 done'],
      [{ level: 'idle', state: 'paused', total: 5, inFlight: 2 }, 'paused · 2 in flight'],
      [{ level: 'failing', state: 'retrying', detail: cause, inFlight: 1 }, 'retrying · see sidebar'],
    ]) {
      assert.equal(statusOf({ ...health, ...change }).text, text);
    }
  });

  it('is at most 30 characters, and keeps the whole cause for Status nodes', () => {
    const any = fc.record({
      level: fc.constantFrom('ok', 'waiting', 'failing', 'idle'),
      state: fc.constantFrom('subscribed', 'not started', 'waiting for the flow'),
      detail: fc.string({ maxLength: 300, size: 'max' }),
      total: fc.maxSafeNat(),
      inFlight: fc.nat(),
    });
    const property = fc.property(any, (given) => {
      const { text, fullText } = statusOf(given);
      assert.ok(text.length > 0 && text.length <= 30, text);
      assert.ok(fullText.startsWith(given.state) && fullText.includes(given.detail));
    });
    fc.assert(property, { seed: 18 });
  });
});
