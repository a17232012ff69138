/** Salesforce's login, REST and CometD, and Boomi. Requests are counted, not parsed, and replies are made once. */
const http = require('node:http');
const { accountFields, orderFields, orgId, plainValues, userId } = require('../shapes.js');
const { cometd } = require('./cometd.js');
const { answerRecords } = require('./records.js');

const enqueued = JSON.stringify({
  id: 'e01xx0000000001AAA',
  success: true,
  errors: [{ statusCode: 'OPERATION_ENQUEUED', message: '11111111-2222-4333-8444-555555555555', fields: [] }],
});
const pageRows = 2000;

function occurrences(body, mark) {
  let count = 0;
  for (let at = body.indexOf(mark); at >= 0; at = body.indexOf(mark, at + mark.length)) count++;
  return count;
}

function describe(name, shape) {
  const stamps = [
    { name: 'Id', type: 'id' },
    { name: 'IsDeleted', type: 'boolean' },
    { name: 'SystemModstamp', type: 'datetime' },
  ];
  const fields = name.endsWith('__e') ? orderFields(shape) : [...stamps, ...accountFields(shape)];
  const common = { nillable: true, createable: true, defaultedOnCreate: false, precision: 18, scale: 2 };
  return {
    name,
    createable: true,
    queryable: true,
    fields: fields.map(({ name, type }) => ({ ...common, name, type, length: type === 'textarea' ? 1e6 : 255 })),
  };
}

/** The page of `shape.rows` Accounts after the id that the query names. */
function queryPage(soql, shape) {
  if (/count\(/i.test(soql)) return JSON.stringify({ totalSize: shape.rows, done: true, records: [] });
  const after = Number(/Id > '001(\d{12})/.exec(soql)?.[1] ?? 0);
  const count = Math.max(0, Math.min(Number(/LIMIT (\d+)/.exec(soql)?.[1] ?? pageRows), pageRows, shape.rows - after));
  const stamps = { IsDeleted: false, SystemModstamp: '2027-01-02T10:00:00.000+0000' };
  const rest = JSON.stringify({ ...stamps, ...plainValues(accountFields(shape)) }).slice(1);
  const row = (_, at) =>
    `{"attributes":{"type":"Account"},"Id":"001${String(after + at + 1).padStart(12, '0')}AAA",${rest}`;
  return `{"totalSize":${count},"done":true,"records":[${Array.from({ length: count }, row)}]}`;
}

function httpServer(state) {
  const bayeux = cometd(state);
  const repeated = (text, count) => `${text},`.repeat(count).slice(0, -1);

  function answer({ url, headers }, body) {
    if (url.startsWith('/rest/')) {
      const count = state.published(url.includes('/singlemsg/') ? 1 : occurrences(body, '"payload":'));
      return `{"status":"success","messageIds":"${repeated('9120:41:0', count)}"}`;
    }
    if (url.endsWith('/composite/sobjects')) {
      return `[${repeated(enqueued, state.published(occurrences(body, '"attributes"')))}]`;
    }
    if (url.endsWith('__e')) return state.published(1) && enqueued;
    if (url.endsWith('/describe')) return JSON.stringify(describe(url.split('/').at(-2), state.shape));
    if (url.includes('/query')) return queryPage(new URLSearchParams(url.split('?')[1]).get('q'), state.shape);
    if (url.endsWith('/limits')) return '{}';
    if (!url.endsWith('/oauth2/token')) return undefined;
    const origin = `http://${headers.host}`;
    return JSON.stringify({ access_token: 'token', instance_url: origin, id: `${origin}/id/${orgId}/${userId}` });
  }

  return http.createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    const chunks = [];
    const reply = (content, status = 200) => {
      response.writeHead(status, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(content) });
      response.end(content);
    };
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      state.requests++;
      const body = Buffer.concat(chunks);
      if (request.url.startsWith('/cometd/') && request.method === 'POST') return bayeux(body, reply);
      const content = answerRecords(state, request, body) ?? answer(request, body);
      if (content === undefined) reply('[{"errorCode":"NOT_FOUND","message":"Not part of the benchmark"}]', 404);
      else reply(content, content === '' ? 204 : 200);
    });
  });
}

module.exports = { httpServer };
