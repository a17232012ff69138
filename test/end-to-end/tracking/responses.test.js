const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { temporaryFolder } = require('../../support/temporary-folder.js');
const { chain, delay, fn, join, request, set, when } = require('./nodes.js');
const { startHttp } = require('./peers.js');
const { namesOf, probe, startRig } = require('./rig.js');

const end = { id: 'end', type: 'probe' };
const nameOnly = set('payload', 'payload.Name', 'msg');
const catchAll = [
  { id: 'catch', type: 'catch', scope: null, wires: [['heard', 'debug']] },
  probe('heard'),
  { id: 'debug', type: 'debug', active: true, wires: [] },
];

/** A server that notes each request that it answers with 200. `answer(path, body, headers)` may give another status. */
async function startServer(answer) {
  const server = { written: [], requests: 0 };
  server.url = await startHttp((url, body, headers) => {
    server.requests++;
    const status = answer(url, body, headers) ?? 200;
    if (status === 200) server.written.push(url === '/' ? body : `${url} ${body}`);
    return status;
  });
  return server;
}

describe('an HTTP Request', () => {
  for (const status of [400, 404, 409, 422, 500, 503, 'reset']) {
    it(`that gets ${status} for a while loses nothing, with a catch-all Catch node`, async () => {
      let isDown = true;
      const server = await startServer(() => (isDown ? status : 200));
      const { red, create, failedTries, allFinished } = await startRig([
        ...chain('first', [nameOnly, request(server.url), end]),
        ...catchAll,
      ]);
      create('a', 'b', 'c');
      await failedTries(7);
      await red.shows('in', 'red', /^retrying: The http request node/);
      isDown = false;
      await allFinished();
      assert.deepEqual([server.written.sort(), red.messages('sent').length], [['a', 'b', 'c'], 3]);
      assert.deepEqual(
        red.messages('end').map(({ statusCode }) => statusCode),
        [200, 200, 200],
      );
      assert.equal(red.messages('heard').length, status === 'reset' ? 3 : 0);
    });
  }

  const judges = {
    'a Switch': [when('statusCode', { t: 'eq', v: 404, vt: 'num' })],
    'a Function behind Change and a junction': [set('x', 'y'), { type: 'junction' }, fn('return msg;')],
  };
  for (const [name, judge] of Object.entries(judges)) {
    it(`may get 404 where ${name} checks the response`, async () => {
      const server = await startServer(() => 404);
      const { red, create, allFinished } = await startRig(chain('first', [request(server.url), ...judge, end]));
      create('a');
      await allFinished();
      assert.deepEqual([server.requests, red.messages('end')[0].statusCode], [1, 404]);
    });
  }

  it('may get 404 and 410 for a DELETE', async () => {
    const server = await startServer((url) => Number(url.slice(1)));
    const flow = chain('first', [request(`${server.url}/{{payload.Name}}`, { method: 'DELETE' }), end]);
    const { create, allFinished } = await startRig(flow);
    create('404', '410');
    await allFinished();
    assert.equal(server.requests, 2);
  });

  it('is made again, and no other, when the third of four lines gets one 503', async () => {
    let hasFailed = false;
    const server = await startServer((url) => (url === '/3' && !hasFailed ? ((hasFailed = true), 503) : 200));
    const lines = fn(
      `for (const line of [1, 2, 3, 4]) node.send({ ...msg, url: '${server.url}/' + line, payload: msg.payload.Name });`,
    );
    const { create, allFinished } = await startRig(chain('first', [lines, request(''), end]));
    create('a');
    await allFinished();
    assert.deepEqual(server.written.sort(), ['/1 a', '/2 a', '/3 a', '/4 a']);
  });

  it('gives a Join only the good response', async () => {
    const seen = new Set();
    const server = await startServer((_url, body) => (seen.size < seen.add(body).size ? 503 : 200));
    const status = set('payload', 'statusCode', 'msg');
    const { red, create, allFinished } = await startRig(
      chain('first', [nameOnly, request(server.url), status, join(2), end]),
    );
    create('a', 'b');
    await allFinished();
    assert.deepEqual(
      red.messages('end').map(({ payload }) => payload),
      [[200, 200]],
    );
  });

  it('goes from the source after 401, so that the flow can renew its token, but not along other wires', async () => {
    const server = await startServer((_url, _body, { authorization }) => (authorization === 'new' ? 200 : 401));
    const token = fn(
      "msg.headers = { authorization: global.get('token') }; msg.payload = msg.payload.Name; return msg;",
    );
    const flow = [
      { id: 'first', type: 'junction', wires: [['token', 'beside']] },
      probe('beside'),
      ...chain('token', [token, request(server.url), end]),
    ];
    const { red, create, setGlobal, failedTries, allFinished } = await startRig(flow, { globals: { token: 'old' } });
    create('a');
    await failedTries(3);
    await setGlobal('token', 'new');
    await allFinished();
    assert.deepEqual([server.written, namesOf(red.messages('beside'))], [['a'], ['a']]);
  });

  it("is not multiplied by the flow's own retry loop", async () => {
    const server = await startServer(() => (server.requests <= 20 ? 503 : 200));
    const check = {
      ...fn('return msg.statusCode === 200 ? [msg] : [null, msg];'),
      outputs: 2,
      id: 'check',
      wires: [['end'], ['wait']],
    };
    const flow = [
      ...chain(
        'first',
        [set('name', 'payload.Name', 'msg'), { ...set('payload', 'name', 'msg'), id: 'body' }, request(server.url)],
        'check',
      ),
      ...[check, probe('end'), ...chain('wait', [delay(30)], 'body')],
    ];
    const { create, allFinished } = await startRig(flow);
    create('a');
    await allFinished();
    assert.deepEqual(server.written, ['a']);
  });
});

describe('an Exec node', () => {
  const exec = (command, wires) => ({ id: 'run', type: 'exec', command, addpay: '', useSpawn: 'false', wires });

  for (const useSpawn of ['false', 'true']) {
    it(`that exits with another code than 0 is run again (spawn: ${useSpawn})`, async () => {
      const file = path.join(temporaryFolder(), 'ready');
      const flow = [probe('first', 'run'), { ...exec(`cat ${file}`, [['end'], [], []]), useSpawn }, probe('end')];
      const { red, create, failedTries, allFinished } = await startRig(flow);
      create('a');
      await failedTries(3);
      await red.shows('in', 'red', /exited with code 1/);
      fs.writeFileSync(file, 'yes');
      await allFinished();
      assert.deepEqual(
        red.messages('end').map(({ payload }) => payload),
        ['yes'],
      );
    });
  }

  it('may exit so where a Switch checks the code', async () => {
    const check = chain('check', [when('payload.code', { t: 'eq', v: 3, vt: 'num' }), end]);
    const { red, create, allFinished } = await startRig([
      probe('first', 'run'),
      exec('exit 3', [[], [], ['check']]),
      ...check,
    ]);
    create('a');
    await allFinished();
    assert.equal(red.messages('end').length, 1);
  });
});
