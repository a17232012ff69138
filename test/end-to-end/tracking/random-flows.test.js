// RANDOM_FLOWS=1-200 runs those seeds instead of the usual few, which between them have every step.
const assert = require('node:assert/strict');
const fc = require('fast-check');
const { range } = require('../../support/receiving.js');
const { sleep } = require('../../support/until.js');
const { chain, delay, fn, join, split, subflow, trigger, when } = require('./nodes.js');
const { startRig } = require('./rig.js');

const [firstSeed, lastSeed = firstSeed] = process.env.RANDOM_FLOWS?.split('-').map(Number) ?? [];
const seeds = firstSeed ? range(firstSeed, lastSeed + 1) : [1, 8, 11, 26, 28, 29, 49];
const sometimes = "global.get('down') && Math.random() < 0.15";
const pause = 'await new Promise((resolve) => setTimeout(resolve, Math.random() * 6));';
const row =
  (...nodes) =>
  (id, next) =>
    chain(id, nodes, next);
const beside = (step) => (id, next) => [
  { id, type: 'junction', wires: [[`${id}side`, next]] },
  ...step(`${id}side`, []),
];
const flaky = fn(`${pause} if (${sometimes}) throw new Error('no'); return msg;`);
const silentNodeMs = 200;
const pastSilenceMs = silentNodeMs + 80;
const byTime = join('', { timeout: '0.02' });

/** Each passes on `payload`, a list of records, so that any can follow any other. */
const flatten = fn('msg.payload = msg.payload.flat(); return msg;');
const steps = {
  throws: row(flaky),
  reports: row(fn(`${pause} if (${sometimes}) node.error('no', msg); else return { payload: msg.payload };`)),
  callback: row(fn(`setTimeout(() => (${sometimes} ? node.error('no', msg) : node.send(msg)), 3);`)),
  withoutDone: row({ type: 'without-done', ms: 2 }),
  newMessages: row({ type: 'makes-new', ms: 2, copies: 2, withDone: true }, fn('return msg.copy ? null : msg;')),
  delay: row(delay(0, { pauseType: 'random', randomFirst: 0, randomLast: 10, randomUnits: 'milliseconds' })),
  rate: row(delay(0, { pauseType: 'rate', rate: 500, rateUnits: 'second' })),
  switch: row(when('payload', { t: 'nnull' })),
  filter: row({ type: 'rbe', property: 'payload' }),
  trigger: row(fn('msg.key = Math.random(); return msg;'), trigger({ duration: 5, topic: 'key' })),
  join: row(byTime, flatten),
  batch: row({ type: 'batch', mode: 'interval', interval: 0.02 }),
  splitAndJoin: row(split(), delay(1), { type: 'join', mode: 'auto' }),
  failingBranch: beside(row(flaky)),
  joinBranch: beside(row(byTime, flaky)),
  retryLoop: (id, next) => [
    ...chain(id, [flaky], next),
    ...chain(`${id}catch`, [{ type: 'catch', scope: [id] }, delay(2)], id),
  ],
  listener: (id, next) => [
    ...chain(id, [flaky], next),
    ...chain(`${id}catch`, [{ type: 'catch', scope: null }, { type: 'debug' }]),
  ],
  handler: (id, next) => [
    ...chain(id, [flaky], next),
    ...chain(`${id}catch`, [{ type: 'catch', scope: [id] }, delay(2)], next),
  ],
  silentQueue: row({ type: 'without-done', ms: pastSilenceMs }),
  lateFailure: row({ type: 'without-done', ms: pastSilenceMs, failOn: 'down', share: 0.15 }),
  lateFailureAtEnd: (id, next) => [
    { id, type: 'junction', wires: [[`${id}side`, next]] },
    { id: `${id}side`, type: 'without-done', ms: 20, failOn: 'down', share: 0.15, wires: [] },
  ],
  subflow: (id, next) => [
    ...subflow(`${id}def`, [flaky, delay(1)]),
    ...chain(id, [{ type: `subflow:${id}def` }], next),
  ],
  linkCall: (id, next) => [
    { id, type: 'link call', links: [`${id}in`], timeout: '600', wires: [[next]] },
    ...chain(`${id}in`, [{ type: 'link in', links: [] }, flaky, { type: 'link out', mode: 'return', links: [] }]),
  ],
};

const plan = fc.record({
  names: fc.array(fc.constantFrom(...Object.keys(steps)), { minLength: 2, maxLength: 5 }),
  maxInFlight: fc.constantFrom(3, 20, 1000),
  upsets: fc.array(fc.tuple(fc.constantFrom('nodes', 'nodes', 'nodes', 'flows', 'none', 'none', 'kill'), fc.nat()), {
    minLength: 6,
    maxLength: 6,
  }),
});

/** Renaming a node makes a deploy restart it. */
function flowOf(names, renamed) {
  const nodes = names.flatMap((name, index) =>
    steps[name](`step${index}x`, index + 1 < names.length ? `step${index + 1}x` : 'end'),
  );
  for (const [round, pick] of renamed.entries()) nodes[pick % nodes.length].name = `round ${round}`;
  return [
    ...chain('first', [fn('msg.payload = [msg.payload]; return msg;')], 'step0x'),
    ...nodes,
    { id: 'end', type: 'probe', wires: [[]] },
  ];
}

describe('a random flow under failures, deploys and kills', () => {
  for (const seed of seeds) {
    const [{ names, maxInFlight, upsets }] = fc.sample(plan, { seed, numRuns: 1, unbiased: true });
    it(`${seed} (${names.join(', ')}) loses nothing and writes the newest state last`, async () => {
      const { sim, red, create, setGlobal, redeploy, allFinished } = await startRig(flowOf(names, []), {
        globals: { down: true },
        sourceSettings: { maxInFlight },
        // A node that is merely slow must not be taken for one that is silent.
        moreTimings: { silentNodeMs, lateErrorMs: 1000, parkedFirstMs: 200, parkedAgainMs: 200 },
        restarts: upsets.some(([upset]) => upset === 'kill'),
      });
      const ids = create('0', '0', '0', '0');
      const renamed = [];
      let version = 0;
      for (const [upset, pick] of upsets) {
        for (const last = version + 2; version < last;) {
          version++;
          for (const id of ids) sim.org.update(id, { Name: String(version) });
        }
        await sleep(pick % 60);
        if (upset === 'kill') await red.kill().then(() => red.start());
        else if (upset !== 'none') await redeploy(flowOf(names, (renamed.push(pick), renamed)), upset);
      }
      await setGlobal('down', false);
      await allFinished();
      const written = red.messages('end').flatMap(({ payload }) => payload);
      for (const id of ids) {
        const versions = written.filter(({ Id }) => Id === id).map(({ Name }) => Number(Name));
        assert.deepEqual(
          [new Set(versions).size, versions.at(-1)],
          [version + 1, version],
          `${upsets.join(' ')}: ${versions}`,
        );
      }
    });
  }
});
