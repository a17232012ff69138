const assert = require('node:assert/strict');
const http = require('node:http');
const fc = require('fast-check');
const { contentTypeOf, parseContentType } = require('../../dist/boomi/publish/content-type.js');
const { asHeaders, propertiesOfMessage } = require('../../dist/boomi/publish/properties.js');
const { messagesIn } = require('../../dist/boomi/receive/consume-reply.js');
const { parseWebhookPath } = require('../../dist/boomi/receive/webhook-path.js');
const { RequestRate } = require('../../dist/boomi/request-rate.js');
const { bareToken } = require('../../dist/boomi/token.js');
const { nameIn, parseTopicUrl, pathOf } = require('../../dist/boomi/topic-url.js');

const seeded = { seed: 1, numRuns: 300 };
const anyText = fc.oneof(fc.string(), fc.string({ unit: 'binary' }));
const origin = 'https://gateway.example.com';
const address = { origin, root: '/rest', account: 'acme-7QX2LM', environmentId: '3f2b8c1e' };
const unusable = { name: 'SettingError' };

/** What `parse` gives for any input, unless it refuses that with a SettingError. */
function forAccepted(inputs, parse, check) {
  const property = fc.property(inputs, (input) => {
    let parsed;
    try {
      parsed = parse(input);
    } catch (error) {
      return assert.equal(error.name, 'SettingError');
    }
    check(parsed);
  });
  fc.assert(property, seeded);
}

describe('Boomi URLs', () => {
  it('reads all four forms, as people paste them', () => {
    const names = 'acme-7QX2LM/3f2b8c1e/line%20readings';
    for (const [typed, form, subscription] of [
      [`${origin}/rest/${names}`, 'multi'],
      [` "${origin}/rest/singlemsg/${names}/"\r\n`, 'single'],
      [`Gateway.example.com/REST/consume/${names}/node-red`, 'consume', 'node-red'],
      [`GET ${origin}//rest/consume/batch/${names}/node-red?max_messages=5`, 'consume-batch', 'node-red'],
    ]) {
      assert.deepEqual(parseTopicUrl(typed), { ...address, form, topic: 'line readings', subscription });
    }
  });

  it('refuses anything else without quoting it', () => {
    for (const typed of [
      'eyJzZWNyZXQ',
      `${origin}/rest/secret`,
      `${origin}/rest/a/b/c/secret`,
      'ftp://secret/rest/a/b',
    ]) {
      assert.throws(
        () => parseTopicUrl(typed),
        ({ message }) => /View REST/.test(message) && !/secret|eyJ/.test(message),
      );
    }
    forAccepted(
      anyText.map((rest) => `${origin}/rest/${rest}`),
      parseTopicUrl,
      (url) => assert.equal(url.origin, origin),
    );
  });

  it('keeps any name inside its own part of the path', () => {
    forAccepted(
      anyText,
      (typed) => nameIn(typed, 'topic', address),
      (name) => {
        const url = parseTopicUrl(origin + pathOf(address, 'consume', name, name));
        assert.deepEqual(url, { ...address, form: 'consume', topic: name, subscription: name });
      },
    );
    for (const name of ['', '..', '/data/AccountChangeEvent', 'a\nb', '\ud800']) {
      assert.throws(() => nameIn(name, 'topic', address), unusable);
    }
  });

  it('lets no pasted mark or unfilled placeholder become a new topic, which would keep nothing', () => {
    for (const typed of ['"orders"', ' ‘orders’ ', '\ufefforders\u200b']) {
      assert.equal(nameIn(typed, 'topic', address), 'orders');
    }
    for (const typed of ['orders-${STAGE}', '$(TOPIC)', '{{topic}}']) {
      assert.throws(() => nameIn(typed, 'topic', address), /placeholder that was not filled in/);
    }
    assert.throws(() => bareToken('Bearer ${TOKEN}', 'The token'), /token holds a placeholder/);
    assert.throws(() => parseTopicUrl(`${origin}/rest/\${ACCOUNT}/3f2b8c1e/orders`), /URL holds a placeholder/);
  });

  it('reads an address on this machine without a scheme as plain http', () => {
    assert.equal(parseTopicUrl('127.0.0.1:8991/rest/a/b/c').origin, 'http://127.0.0.1:8991');
  });

  it('takes the name from a URL of the same environment only', () => {
    assert.equal(nameIn(`${origin}/rest/singlemsg/acme-7QX2LM/3f2b8c1e/orders`, 'topic', address), 'orders');
    assert.throws(
      () => nameIn(`${origin}/rest/acme-7QX2LM/other/orders`, 'topic', address),
      /another Boomi environment/,
    );
  });

  it('reads a webhook path with or without its prefix', () => {
    for (const typed of ['eu/orders', '/eu/orders/', '/boomi/eu/orders', 'https://example.com/api/boomi/eu/orders']) {
      assert.equal(parseWebhookPath(typed), 'eu/orders');
    }
    forAccepted(anyText, parseWebhookPath, (path) => assert.equal(new URL(`/${path}`, origin).pathname, `/${path}`));
  });
});

describe('Boomi headers', () => {
  it('reads a token as people paste it', () => {
    for (const typed of ['a.b-c', 'Bearer a.b-c', '"bearer  a.b-c"', 'Authorization: Bearer a.b\r\n-c\n']) {
      assert.equal(bareToken(typed, 'Token'), 'a.b-c');
    }
    assert.throws(() => bareToken('Bearer ', 'Token'), unusable);
    forAccepted(
      anyText,
      (typed) => bareToken(typed, 'Token'),
      (token) => http.validateHeaderValue('a', token),
    );
  });

  it('chooses a content type that describes the body', () => {
    for (const [body, type] of [
      ['{"a":1}', 'application/json'],
      ['[not JSON]', 'text/plain'],
      ['<?xml version="1.0"?><a/>\n', 'text/xml'],
      ['<3 Zoë', 'text/plain; charset=utf-8'],
    ]) {
      assert.equal(contentTypeOf(body, false, ''), type);
    }
    assert.throws(() => contentTypeOf('hello', false, parseContentType('JSON')), { code: 'WRONG_CONTENT_TYPE' });
    assert.throws(() => contentTypeOf('{}', true, 'application/xml'), { code: 'WRONG_CONTENT_TYPE' });
    assert.throws(() => parseContentType('text/plain; charset=latin1'), unusable);
    forAccepted(
      anyText.map((rest) => `text/x;${rest}`),
      parseContentType,
      (type) => http.validateHeaderValue('a', type),
    );
  });

  it('puts properties in headers only where that changes nothing', () => {
    const property = fc.property(
      fc.array(fc.tuple(fc.stringMatching(/^[aAb \n_é]{0,2}$/), anyText), { maxLength: 2 }),
      (pairs) => {
        const headers = asHeaders(pairs);
        if (headers)
          assert.deepEqual(
            pairs.map(([name]) => [name, new Headers(headers).get(`x-msg-props-${name}`)]),
            pairs,
          );
      },
    );
    fc.assert(property, seeded);
    assert.deepEqual(asHeaders([['siteCode', 'north 1']]), { 'x-msg-props-siteCode': 'north 1' });
  });

  it('writes property values as text, and identifies a Salesforce event that has none', () => {
    const properties = { n: 1, big: 2n, yes: true, at: new Date(0), list: [1], none: null };
    assert.deepEqual(Object.fromEntries(propertiesOfMessage({ properties }, 1000)), {
      n: '1',
      big: '2',
      yes: 'true',
      at: '1970-01-01T00:00:00.000Z',
      list: '[1]',
    });
    const event = { topic: 'orders', salesforce: { channel: '/event/Order__e', kind: 'platformEvent', replayId: '7' } };
    assert.deepEqual(propertiesOfMessage(event, 1000), [
      ['channel', '/event/Order__e'],
      ['replayId', '7'],
    ]);
    const change = { eventId: 'key:2:001', transactionKey: 'key', sequenceNumber: 2 };
    assert.deepEqual(Object.fromEntries(propertiesOfMessage({ salesforce: change }, 1000)), {
      ...change,
      sequenceNumber: '2',
    });
    assert.deepEqual(propertiesOfMessage({ ...event, properties: {} }, 1000), []);
    for (const bad of ['a=b', ['a'], { at: new Date(NaN) }]) {
      assert.throws(() => propertiesOfMessage({ properties: bad }, 1000), { code: 'BAD_PROPERTIES' });
    }
  });
});

describe('Boomi consume replies', () => {
  const read = (body, batch = true) => messagesIn({ batch, contentType: '', properties: {}, body: Buffer.from(body) });

  it('finds the messages in each reported shape', () => {
    for (const field of ['payload', 'data', 'message', 'value', 'body']) {
      const element = { messageId: '1:2:-1', [field]: '{"a":1}', properties: { site: 'north' } };
      for (const reply of [element, [element], { messages: [element] }, { data: [element] }]) {
        const expected = { payload: { a: 1 }, properties: { site: 'north' }, boomi: { messageId: '1:2:-1' } };
        assert.deepEqual(read(JSON.stringify(reply)), [expected]);
      }
    }
    assert.deepEqual(
      read('["one","2"]').map((message) => message.payload),
      ['one', '2'],
    );
    for (const empty of ['', ' \n', '[]', '{"messages":[]}']) assert.deepEqual(read(empty), []);
  });

  it('passes on whole whatever it does not recognise', () => {
    for (const body of ['<html>', '[{"payload":"cut', Buffer.from([0xff, 0]), '['.repeat(9000) + ']'.repeat(9000)]) {
      assert.deepEqual(read(body), [{ payload: body, properties: {}, boomi: { unrecognised: true } }]);
    }
    assert.deepEqual(read('{"data":[1,2]}', false)[0].payload, { data: [1, 2] });
  });

  it("never takes a message's own list for a batch, or its own body for a payload", () => {
    for (const own of [
      { orderId: 7, data: [1, 2] },
      { orderId: 8, messages: [] },
      { status: 'open', messages: ['Call back'] },
      { data: [{ sku: 'A' }] },
      { messageId: 'M-1', subject: 'Hello', body: 'Text' },
    ]) {
      const payloadsIn = (reply, batch) => read(JSON.stringify(reply), batch).map(({ payload }) => payload);
      assert.deepEqual([payloadsIn(own, true), payloadsIn(own, false)], [[own], [own]]);
    }
    assert.deepEqual(read('[{"orderId":7,"data":[1,2]}]')[0].payload, { orderId: 7, data: [1, 2] });
    assert.deepEqual(read('{"status":"success","count":0,"messages":[]}'), []);
    const raw = { batch: true, contentType: '', properties: { site: 'north' }, body: Buffer.from('[]') };
    assert.deepEqual(messagesIn(raw), [{ payload: [], properties: { site: 'north' }, boomi: {} }]);
  });

  it('gives an amount that a number would round as text', () => {
    const reply = [{ payload: '{"amount":1234567890123456.78}' }];
    assert.deepEqual(read(JSON.stringify(reply))[0].payload, { amount: '1234567890123456.78' });
  });

  it('gives one message for each element of any array', () => {
    const element = fc.oneof(fc.jsonValue(), fc.record({ payload: fc.jsonValue(), properties: fc.jsonValue() }));
    fc.assert(
      fc.property(fc.array(element), (list) => read(JSON.stringify(list)).length === list.length),
      seeded,
    );
  });
});

describe('Boomi request rate', () => {
  it('lets no 5 minutes hold more than 60,000 requests, and delays no ordinary burst', () => {
    const rate = new RequestRate();
    const times = [];
    let now = 0;
    for (let request = 0; request < 200000; request++) {
      if (request === 100000) now += 3600000;
      times.push((now += rate.book(now)));
    }
    assert.equal(times[10000], 0);
    assert.equal(
      times.findIndex((time, index) => times[index + 60000] - time <= 300000),
      -1,
    );
  });
});
