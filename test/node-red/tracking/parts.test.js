const assert = require('node:assert/strict');
const { setImmediate: nextTurn } = require('node:timers/promises');
const { defaultTimings } = require('../../../dist/core/timings.js');
const { Hold } = require('../../../dist/node-red/tracking/hold.js');
const { kindOf } = require('../../../dist/node-red/tracking/node-kinds.js');
const { badResponse, isPassing } = require('../../../dist/node-red/tracking/responses.js');
const { RetryQueue } = require('../../../dist/node-red/tracking/retry-queue.js');
const { TokenIndex } = require('../../../dist/node-red/tracking/token-index.js');
const { newToken, parseToken, stamp, tokenLike, tokenOn } = require('../../../dist/node-red/tracking/token.js');
const { Wiring } = require('../../../dist/node-red/tracking/wiring.js');

describe('a token', () => {
  it('names its event after a merge, a Split and a Function that builds a new message', () => {
    const event = { stream: 'abc', seq: 17, key: '001xx0000000001AAA' };
    const part = { _msgid: 'part-2' };
    stamp(part, tokenLike(newToken('source', event)));
    const { consumerId, event: named } = parseToken(tokenOn({ _msgid: part._msgid }));
    assert.deepEqual([consumerId, named.stream, named.seq, named.key], ['source', ...Object.values(event)]);
    assert.match(part._msgid, /\/part-2$/);
    assert.equal(parseToken(newToken('source', { stream: 'abc', nextSeq: 4 })).event.nextSeq, 4);
    assert.equal(tokenOn({ _msgid: 'a1b2', _delivery: 12 }), undefined);
  });
});

describe('an event group', () => {
  const settled = async () => {
    for (let turns = 0; turns < 8; turns++) await nextTurn();
  };

  it('is in the most active phase of its holds, and lasts as long as what came of them', async () => {
    const index = new TokenIndex();
    const [one, other] = ['a', 'b'].map((name) => index.create(newToken(name, {})));
    const holds = [one, other].map((group) => new Hold({}, group, {}, 'collecting'));
    const queued = new Hold({}, one, {}, 'queued');
    await settled();
    assert.deepEqual([one.phase, other.phase], ['queued', 'collecting']);

    const failed = new Hold({}, index.derive(holds), {}, 'retrying');
    for (const hold of [...holds, queued]) hold.enter(undefined);
    await settled();
    assert.deepEqual([one.phase, other.phase, [...failed.rootHolds()]], ['retrying', 'retrying', holds]);
    failed.enter(undefined);
    await settled();
    assert.deepEqual([one.phase, other.phase, [...index.all()]], [undefined, undefined, []]);
  });

  it('is told from one whose token, from an earlier run, ends in the same number', () => {
    const index = new TokenIndex();
    const tokens = ['sb.a.s.1.+7', 'sb.a.s.2.+7'];
    const groups = tokens.map((token) => index.create(token));
    assert.deepEqual(
      tokens.map((token) => index.get(token).token),
      tokens,
    );
    index.delete(groups[0]);
    assert.deepEqual(
      tokens.map((token) => index.get(token)?.token),
      [undefined, tokens[1]],
    );
  });
});

describe('the retries of a node', () => {
  function start(count, failure) {
    const [retried, parked] = [[], []];
    const queue = new RetryQueue({
      timings: () => ({ ...defaultTimings, retryFirstMs: 0 }),
      mayRetry: () => true,
      retry: (hold) => retried.push(hold),
      park: (hold) => parked.push(hold),
    });
    const fail = (hold) => (Object.assign(hold.failure, { successes: queue.successes }), queue.add(hold));
    const holds = Array.from({ length: count }, () => ({ group: { root: {} }, failure: { strikes: 0, ...failure } }));
    holds.forEach(fail);
    return { queue, holds, retried, parked, fail };
  }

  it('go one at a time and in turns while nothing succeeds, and three for each success', () => {
    const { queue, holds, retried, parked, fail } = start(10);
    for (let round = 0; round < 40; round++) {
      const probe = queue.tick(Date.now());
      assert.deepEqual([probe, queue.tick(Date.now())], [holds[round % 10], undefined]);
      fail(probe);
    }
    queue.succeeded();
    assert.deepEqual([retried.slice(40), parked], [holds.slice(0, 3), []]);
  });

  for (const [name, passing, expected] of [
    ['parks a message', false, 1],
    ['never parks an error that passes', true, 0],
  ]) {
    it(`${name} that has failed three times, each before a success`, () => {
      const { queue, holds, retried, parked, fail } = start(1, { passing });
      for (let round = 0; round < 3; round++) {
        queue.succeeded();
        if (retried.pop()) fail(holds[0]);
        assert.equal(parked.length, round === 2 ? expected : 0);
      }
    });
  }
});

describe('what counts as a failure', () => {
  const verdict = (statusCode, method = 'POST') =>
    badResponse({ type: 'http request', method: 'use' }, { method }, { statusCode });

  it('goes by the HTTP status', () => {
    assert.deepEqual(
      [verdict(204), verdict(304), verdict(404, 'delete'), verdict(410, 'DELETE')],
      Array(4).fill(undefined),
    );
    const having = (quality) =>
      [400, 401, 403, 404, 408, 409, 429, 500, 502, 503, 504].filter((status) => verdict(status)[quality]);
    assert.deepEqual(having('mayBeJudged'), [400, 404, 409]);
    assert.deepEqual(having('passing'), [408, 429, 502, 503, 504]);
    assert.deepEqual(having('fromSource'), [401, 403]);
  });

  it("knows the network's errors from a message's own", () => {
    const errors = [
      { code: 'ECONNREFUSED' },
      'Database not connected',
      new Error('socket hang up'),
      'Connection is closed.',
    ];
    assert.ok(errors.every(isPassing));
    assert.ok(
      ![new Error('Data too long'), 'no', null, { name: 'ContentFault', message: 'not connected' }].some(isPassing),
    );
  });

  it('takes any Function that can reach context for one that may keep a message, however it is spelled', () => {
    const kind = (func, ini) =>
      kindOf({ type: 'function', func, ini, wires: [], _inputCallback() {}, _flow: {} }, {}, false);
    for (const code of [
      "context.get('a')",
      'const { set } = flow',
      "global['set']('a', msg)",
      'globalThis.list[0] = msg',
    ]) {
      assert.equal(kind(code).mayKeep, true, code);
    }
    assert.equal(kind('list[0] = msg', 'list = []').mayKeep, true);
    assert.equal(kind('return msg.payload.workflow ? msg : null', '// Code added here runs once.').mayKeep, false);
  });
});

describe('the wiring', () => {
  function wiringOf(flow) {
    const nodes = Object.entries(flow).map(([id, [type, next = '', more]]) => ({
      id,
      type,
      wires: [[...next]],
      _flow: {},
      ...more,
    }));
    return new Wiring({
      nodes: { eachNode: (visit) => nodes.forEach(visit), getNode: (id) => nodes.find((node) => node.id === id) },
    });
  }
  const flow = {
    s: ['in', 'am'],
    a: ['change', 'h'],
    m: ['e-mail'],
    h: ['http request', 'jdk'],
    j: ['json', 'w'],
    w: ['switch', 'x'],
    d: ['debug'],
    k: ['join', 'f'],
    f: ['function'],
    x: ['mysql'],
  };

  it('finds the way to a node, and what judges its response', () => {
    assert.deepEqual([...wiringOf(flow).way('s', 'h')].sort(), ['a', 'h']);
    assert.deepEqual([...wiringOf(flow).judgedPart('h', 0)].sort(), ['j', 'w', 'x']);
  });

  it('sees a change before a node, and none beside it, in it or in its looks', () => {
    const digest = (changes) => wiringOf({ ...flow, ...changes }).digestOfWay('s', 'h');
    for (const same of [
      { m: ['e-mail', '', { to: 1 }] },
      { h: ['http request', '', { url: 1 }] },
      { a: ['change', 'hd', { x: 5, name: 'new' }] },
    ]) {
      assert.equal(digest(same), digest());
    }
    for (const other of [{ a: ['change', 'h', { rules: 1 }] }, { s: ['in', 'amh'] }])
      assert.notEqual(digest(other), digest());
  });
});
