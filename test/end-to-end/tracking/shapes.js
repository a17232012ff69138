const path = require('node:path');
const { chain, delay, fn, join, request, set, split, subflow, trigger, when } = require('./nodes.js');

const row =
  (...nodes) =>
  (id, next) =>
    chain(id, nodes, next);
const beside =
  (...nodes) =>
  (id, next) => [{ id, type: 'junction', wires: [[`${id}side`, next]] }, ...chain(`${id}side`, nodes)];
const caught = (failing) => (id, next) => [
  ...chain(id, [failing]),
  { id: `${id}catch`, type: 'catch', scope: [id], wires: [[next]] },
];
const linkCall =
  (...nodes) =>
  (id, next) => [
    { id, type: 'link call', links: [`${id}in`], timeout: '30', wires: [[next]] },
    ...chain(`${id}in`, [{ type: 'link in', links: [] }, ...nodes, { type: 'link out', mode: 'return', links: [] }]),
  ];

const newObject = fn('return { payload: msg.payload };');
const threeParts = fn('msg.payload = [3, 1, 2]; return msg;');
const pause = 'await new Promise((resolve) => setTimeout(resolve, 20));';
const always = { t: 'nnull' };
const never = { t: 'eq', v: 'never', vt: 'str' };

/**
 * Each shape takes the id of its first node and of the node after it. Every group of five events gives at least one
 * message at the end, and the events of that group are under way for as long as it is.
 */
module.exports = ({ folder, httpUrl, ports }) => ({
  'a plain wire': row({ type: 'junction' }),
  'Change, Range and Template': row(
    set('payload', '5', 'num'),
    { type: 'range', minin: 0, maxin: 10, minout: 0, maxout: 1, action: 'scale' },
    { type: 'template', field: 'payload', template: '{{payload}}' },
  ),
  'JSON, YAML, XML, HTML and CSV': row(
    { type: 'json' },
    { type: 'yaml' },
    { type: 'xml' },
    { type: 'html', tag: 'Id', ret: 'text', as: 'multi' },
    { type: 'csv', temp: 'id', sep: ',', multi: 'one', spec: 'rfc' },
  ),
  'Function with a new object': row(newObject, delay(10)),
  'Function that awaits': row(fn(`${pause} return msg;`)),
  'Function that sends later with node.done': row(fn('setTimeout(() => { node.send(msg); node.done(); }, 20);')),
  'Function that sends later without node.done': row(fn('setTimeout(() => node.send({ payload: 1 }), 20);')),
  'Function that sends several messages': row(fn('return [[{ payload: 1 }, { payload: 2 }]];'), delay(10)),
  'Function that gathers five with node.done': row(
    fn(`const held = context.get('held') ?? [];
        held.push(() => node.done());
        context.set('held', held.length < 5 ? held : []);
        if (held.length === 5) { node.send({ payload: 'five' }); held.forEach((done) => done()); }`),
  ),
  Switch: row(when('payload', always)),
  'Switch with JSONata': row(when('$exists(payload)', { t: 'true' }, { propertyType: 'jsonata' })),
  'Switch on flow context': row(when('unset', { t: 'null' }, { propertyType: 'flow' })),
  'Switch behind a burst of parts': row(
    fn('msg.payload = Array(40).fill(0); return msg;'),
    split(),
    when('parts.index', { t: 'eq', v: '39', vt: 'num' }),
  ),
  'Switch that rebuilds a sequence': row(
    threeParts,
    split(),
    when('payload', { t: 'gt', v: '1', vt: 'num' }, { repair: true }),
  ),
  'a Switch that drops everything, beside': beside(when('payload', never), { type: 'debug' }),
  'an unwired Switch, beside': beside(when('payload', always)),
  Filter: row({ type: 'rbe', property: 'salesforce' }),
  'a Filter that drops repeats, beside': beside({ type: 'rbe', property: 'topic' }, { type: 'debug' }),
  'fan-out with a dead end': beside({ type: 'debug', active: true }),
  'fan-out with a disabled node': beside({ type: 'debug', d: true }),
  Delay: row(delay(20)),
  'Delay at random': row(
    delay(0, { pauseType: 'random', randomFirst: 1, randomLast: 30, randomUnits: 'milliseconds' }),
  ),
  'Delay as a rate limit': row(delay(0, { pauseType: 'rate', rate: 200, rateUnits: 'second' })),
  'Delay as a queue by topic': row(
    set('topic', '_msgid', 'msg'),
    delay(0, { pauseType: 'timed', rate: 30, rateUnits: 'second' }),
  ),
  Trigger: row(trigger()),
  'Trigger that sends twice': row(
    trigger({ op1type: 'str', op1: 'first', op2type: 'str', op2: 'second' }),
    when('payload', { t: 'eq', v: 'second', vt: 'str' }),
  ),
  Split: row(threeParts, split(), delay(10)),
  'Split between two Functions with new objects': row(newObject, split(), newObject, delay(10)),
  'Split and Join': row(threeParts, split(), delay(10), { type: 'join', mode: 'auto' }),
  'Split and a reducing Join': row(threeParts, split(), {
    type: 'join',
    mode: 'reduce',
    reduceExp: '$A + payload',
    reduceInit: '0',
    reduceInitType: 'num',
  }),
  'Split and Sort': row(threeParts, split(), { type: 'sort', targetType: 'seq', seqKey: 'payload', seqKeyType: 'msg' }),
  'Sort of a payload': row(threeParts, { type: 'sort', target: 'payload', targetType: 'msg', msgKeyType: 'elem' }),
  'Join of five events': row(join(5)),
  'Join by time': row(join('', { timeout: '0.05' })),
  'Join and a Function with a new object': row(join(5), newObject, delay(10)),
  'Join of parts across events': row(threeParts, split(), join(5), join(3)),
  'Join, Split and Join': row(join(5), split(), delay(5), { type: 'join', mode: 'auto' }),
  'two Joins side by side': (id, next) => [
    { id, type: 'junction', wires: [[`${id}a`, `${id}b`]] },
    ...chain(`${id}a`, [join(5)]),
    ...chain(`${id}b`, [delay(5), join(5)], next),
  ],
  'Batch by count': row({ type: 'batch', mode: 'count', count: 5, overlap: 0 }),
  'Batch by time, then Join': row(
    { type: 'batch', mode: 'interval', interval: 0.05 },
    { type: 'join', mode: 'custom', build: 'array', count: '' },
  ),
  'Link out and in': (id, next) => [
    { id, type: 'link out', mode: 'link', links: [`${id}in`], wires: [] },
    ...chain(`${id}in`, [{ type: 'link in', links: [id] }, delay(10)], next),
  ],
  'Link Call': linkCall(delay(10)),
  'Link Call around Split and Join': linkCall(threeParts, split(), { type: 'join', mode: 'auto' }),
  'nested subflows': (id, next) => [
    ...subflow(`${id}inner`, [delay(10), when('payload', always)]),
    ...subflow(`${id}outer`, [newObject, { type: `subflow:${id}inner` }, join(5)]),
    ...chain(id, [{ type: `subflow:${id}outer` }], next),
  ],
  'HTTP Request': row(request(`${httpUrl}/200`)),
  'HTTP Request that gets 404, which a Switch judges': row(request(`${httpUrl}/404`), when('statusCode', always)),
  'HTTP DELETE that gets 404': row(request(`${httpUrl}/404`, { method: 'DELETE' })),
  'HTTP 503 that the flow repeats with success': (id, next) => [
    ...chain(
      id,
      [
        fn(
          `return { url: '${httpUrl}/503-once', payload: msg.salesforce.eventId + '${id}', id: msg.salesforce.eventId };`,
        ),
        request(''),
      ],
      `${id}check`,
    ),
    {
      ...when('statusCode', { t: 'eq', v: '503', vt: 'num' }),
      id: `${id}check`,
      rules: [{ t: 'eq', v: '503', vt: 'num' }, { t: 'else' }],
      wires: [[`${id}again`], [next]],
    },
    ...chain(`${id}again`, [fn(`return { url: msg.url, payload: msg.id + '${id}', id: msg.id };`)], `${id}1`),
  ],
  'HTTP 503 that goes to event-ack': row(request(`${httpUrl}/503`), { type: 'event-ack' }),
  'File, written and read': row(
    {
      type: 'file',
      filename: path.join(folder, 'events'),
      filenameType: 'str',
      overwriteFile: 'false',
      appendNewline: true,
    },
    { type: 'file in', filename: path.join(folder, 'events'), filenameType: 'str', format: 'utf8' },
  ),
  'File In, line by line': row(
    { type: 'file in', filename: __filename, filenameType: 'str', format: 'lines' },
    when('parts.index', { t: 'eq', v: '0', vt: 'num' }),
  ),
  Exec: row({ type: 'exec', command: 'echo done', addpay: false, useSpawn: 'false' }),
  'TCP request, beside': beside(
    set('payload', 'ping'),
    { type: 'tcp request', server: '127.0.0.1', port: String(ports.echo), out: 'sit', ret: 'string', splitc: ' ' },
    { type: 'debug' },
  ),
  'UDP out, beside': beside(set('payload', 'ping'), {
    type: 'udp out',
    addr: '127.0.0.1',
    port: String(ports.udp),
    ipv: 'udp4',
    multicast: 'false',
  }),
  'HTTP Response without a request, beside': beside({ type: 'http response' }),
  Complete: (id, next) => [
    ...chain(id, [fn(pause)]),
    { id: `${id}complete`, type: 'complete', scope: [id], wires: [[next]] },
  ],
  'Catch of a throw': caught(fn('throw new Error("no");')),
  'Catch of node.error': caught(fn(`${pause} node.error("no", msg);`)),
  'Catch of a node without done': caught({ type: 'without-done', failOn: 'yes' }),
  'Catch of a throw in a node without done': caught({ type: 'without-done', failOn: 'yes', throws: true }),
  'Catch of a Link Call timeout': (id, next) => [
    ...caught({ type: 'link call', links: [`${id}in`], timeout: '0.03' })(id, next),
    ...chain(`${id}in`, [{ type: 'link in', links: [] }, { type: 'debug' }]),
  ],
  'a node without done': row({ type: 'without-done', ms: 20 }),
  'a node without done that makes a new message at once': row({ type: 'makes-new' }),
  'a node without done that makes a new message later': row({ type: 'makes-new', ms: 20 }),
  'a silent node without done, beside': beside({ type: 'without-done', silent: true }),
});
