// The CometD transport against a server whose every reply the test chooses.
const assert = require('node:assert/strict');
const { CometdTransport, probeCometd } = require('../../../../dist/salesforce/streaming/cometd/cometd-transport.js');
const { nullable, record } = require('../../../support/decoding.js');
const { brokenReplies, startScriptedOrg } = require('../../../support/scripted-org.js');
const { idRange, subscribe } = require('../../../support/subscription.js');
const { sleep, until } = require('../../../support/until.js');

const channel = '/u/alerts';
const steps = ['handshake', 'subscribe', 'connect'];
const generic = (replayId, payload = 'hello') => ({
  channel,
  data: { event: { createdDate: '2027-01-02T10:00:00.000Z', replayId }, payload },
});
const generics = (first, last, payload) => idRange(first, last).map((id) => generic(Number(id), payload));
const refusal = (error, failureReason) => (ok) => [
  { ...ok, successful: false, error, advice: { reconnect: 'none' }, ext: { sfdc: { failureReason } } },
];
const activeTimers = () => process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;

/**
 * `next.connect` and its like list the coming answers. Each is `(ok, response)`, and returns the messages to send or
 * writes the response itself. Without one, a poll is held and anything else succeeds.
 */
async function startBayeux(timings) {
  const script = await startScriptedOrg();
  const server = {
    script,
    next: { handshake: [], subscribe: [], connect: [], disconnect: [] },
    requests: [],
    sent: (step) => server.requests.filter((request) => request.step === step),
    onRest: (_request, response) => response.json(404, [{ errorCode: 'NOT_FOUND', message: 'No such thing' }]),
    restCalls: () => script.requests.filter(({ url }) => url.startsWith('/services/data')).length,
    org: script.connect({}, timings),
    subscribe: (options, name = channel) => subscribe(server.transport, name, options),
  };
  server.transport = new CometdTransport(server.org);
  script.onRest = (request, response) => {
    if (request.url !== '/cometd/68.0') return server.onRest(request, response);
    const [message] = JSON.parse(request.body);
    const step = message.channel.replace('/meta/', '');
    server.requests.push({ ...request, step, message });
    const ok = { channel: message.channel, id: message.id, clientId: 'client', successful: true };
    const answer = server.next[step].shift() ?? (() => step !== 'connect' && [ok]);
    const messages = answer(ok, response);
    if (Array.isArray(messages)) response.json(200, messages);
  };
  return server;
}

describe('the CometD transport, given', () => {
  const busy = '503::Server is too busy.  Please try your request again later.';
  const atHandshake = (reason) => ['handshake', '403::Handshake denied', reason];
  const atSubscribe = (...errors) => errors.map((error) => ['subscribe', error]);
  const refusals = [
    [
      'COMETD_TOKEN_REFUSED',
      'now',
      /refused the access token/,
      [['connect', '401::Authentication invalid'], atHandshake('401::Authentication invalid')],
    ],
    ['COMETD_TOKEN_MISSING', 'slow', /Authorization header/, [atHandshake('401::Request requires authentication')]],
    ['COMETD_REFUSED', 'soon', /refused the subscription/, [atHandshake(undefined), ['connect', '418::Something new']]],
    [
      'COMETD_SESSION_ENDED',
      'now',
      /dropped/,
      [
        ['connect', '403::Unknown client'],
        ['connect', '402::Unknown client'],
        ...atSubscribe('403::Client has not completed handshake'),
      ],
    ],
    [
      'COMETD_COOKIES',
      'now',
      /proxy/,
      atSubscribe(
        '400::Client 7abc has established a session, but no sfdc-stream cookie present',
        "400::Authenticated user id does not match the session's user id",
      ),
    ],
    [
      'REPLAY_ID_REFUSED',
      'soon',
      /expired/,
      atSubscribe(
        '400::The replayId {82} you provided was invalid.  Please provide a valid ID, -2 to replay all events, or -1 to replay only new events.',
      ),
    ],
    [
      'COMETD_DELIVERY_LIMIT',
      'quota',
      /daily allocation/,
      ['subscribe', 'connect'].map((step) => [step, '403::Organization total events daily limit exceeded']),
    ],
    [
      'COMETD_CLIENT_LIMIT',
      'slow',
      /Stop some/,
      [
        atHandshake('403::Organization concurrent user limit exceeded'),
        ...atSubscribe('403::Subscription limit exceeded for this topic'),
      ],
    ],
    [
      'COMETD_BUSY',
      'soon',
      /too busy/,
      [
        atHandshake(
          '403::To protect all customers from excessive use and Denial of Service attacks, we limit connections.',
        ),
        ...steps.map((step) => [step, '401::Authentication invalid', busy]),
      ],
    ],
    [
      'COMETD_API_VERSION',
      'slow',
      /salesforce-org node/,
      [
        ['handshake', "400::API version in the URI is mandatory. URI format: '/cometd/68.0'"],
        ['handshake', "400::Unsupported API version. Only API versions '37.0' and later are supported."],
      ],
    ],
    [
      'COMETD_BAD_FILTER',
      'slow',
      /mend the filter/,
      atSubscribe('400::Query fields {Nope} do not exist on the topic entity'),
    ],
    [
      'COMETD_BAD_REQUEST',
      'slow',
      /\/u\/alerts/,
      atSubscribe(
        "400::The replayId for channel {/topic/T} wasn't found using the provided replay ID map {{}}.",
        '413::Maximum Request Size Exceeded',
        '400::Invalid connection type {x}',
        '400::Channel name not specified',
        "400::Channel subscriptions must start with a leading '/'",
      ),
    ],
    [
      'COMETD_CHANNEL_NOT_FOUND',
      'slow',
      /Check the name/,
      atSubscribe(
        '400::The channel you requested to subscribe to doesn’t exist {/u/alerts}',
        '404::Unknown channel',
        '404::channel names may not vary only by case',
        '403::Cannot create channel {/u/alerts}',
        '403::denied_by_security_policy:create_denied',
      ),
    ],
    [
      'COMETD_CHANNEL_LIMIT',
      'slow',
      /Delete one/,
      atSubscribe('403::Unable to create channel dynamically, maximum channel limit has been exceeded'),
    ],
    [
      'COMETD_NO_ACCESS',
      'slow',
      /The Salesforce user/,
      atSubscribe(
        '403::Restricted channel',
        '403::No access on channel',
        '403::User not enabled for streaming',
        '403::Subscriber does not have access to the entity in this topic',
        '403::Subscriber does not have access to all fields referenced in the where clause of the PushTopic',
        '403::User not allowed to subscribe CDC without View All Data permissions',
      ),
    ],
  ];
  for (const [code, pace, advice, cases] of refusals) {
    it(`a refusal of the kind ${code}, ends with its pace and says what to do`, async () => {
      const server = await startBayeux();
      for (const [step, error, failureReason] of cases) {
        server.next[step].push(refusal(error, failureReason));
        const seen = server.subscribe();
        const fault = await seen.ended;
        assert.deepEqual([fault.name, fault.code, fault.pace], ['ConnectionFault', code, pace], error);
        assert.match(fault.message, advice);
        assert.ok(fault.message.includes(failureReason ?? error));
        assert.deepEqual(seen.calls, step === 'connect' ? ['subscribed'] : []);
      }
      assert.equal(server.script.logins.length, 1 + (code === 'COMETD_TOKEN_REFUSED' ? cases.length : 0));
    });
  }

  it('an HTTP error, reads a Bayeux body or else judges by the status', async () => {
    const server = await startBayeux();
    const faultAfter = (answer) => (server.next.handshake.push(answer), server.subscribe().ended);
    const withoutChannel = [{ successful: false, error: '400::API version in the URI is mandatory.' }];
    assert.equal((await faultAfter((_, response) => response.json(400, withoutChannel))).code, 'COMETD_API_VERSION');
    assert.equal((await faultAfter(() => withoutChannel)).code, 'COMETD_API_VERSION');
    const throttled = await faultAfter((_, response) => response.json(429, {}, { 'retry-after': '7' }));
    assert.deepEqual([throttled.pace, throttled.retryAfterMs], ['soon', 7000]);
    assert.equal(server.script.logins.length, 1);
    assert.equal((await faultAfter((_, response) => server.script.refuseToken(response))).code, 'COMETD_TOKEN_REFUSED');
    assert.equal(server.script.logins.length, 2);
    assert.doesNotMatch((await faultAfter(refusal('400::Bad token token-2'))).message, /token-2/);
  });

  const wrongShapes = [
    '[]',
    '{}',
    '[1]',
    '[null]',
    '[{"channel":"/meta/other","successful":true}]',
    `${JSON.stringify(generics(1, 3)).slice(0, -1)},{"chan`,
  ];
  const broken = {
    ...brokenReplies,
    ...Object.fromEntries(
      wrongShapes.map((body) => [`the body ${body.slice(0, 24)}`, (response) => response.end(body)]),
    ),
  };
  for (const [name, answer] of Object.entries(broken)) {
    it(`${name} at any step, ends as an outage and passes nothing on`, async () => {
      const server = await startBayeux();
      for (const step of steps) {
        server.next[step].push((_, response) => void answer(response));
        const seen = server.subscribe();
        const fault = await seen.ended;
        assert.deepEqual([fault.name, fault.pace], ['ConnectionFault', 'soon']);
        assert.deepEqual(seen.calls, step === 'connect' ? ['subscribed'] : []);
      }
      assert.equal(server.sent('disconnect').length, 2);
    });
  }

  it('a message with no replay id or of another channel, stops before it', async () => {
    const server = await startBayeux();
    for (const stray of [
      generic(undefined),
      generic(-1),
      { channel },
      { channel, data: 5 },
      { ...generic(2), channel: '/u/other' },
    ]) {
      server.next.connect.push(
        (ok) => [generic(1), stray, generic(3), ok],
        (ok) => [generic(4), ok],
      );
      const seen = server.subscribe();
      assert.equal((await seen.ended).code, 'MALFORMED_REPLY');
      assert.deepEqual(seen.calls, ['subscribed', '1']);
      server.next.connect.length = 0;
    }
  });

  it('an event with unreadable content, reports it in its place and goes on', async () => {
    const server = await startBayeux();
    server.next.connect.push((ok) => [generic(1), generic(2, null), generic(3), ok]);
    const seen = server.subscribe();
    await seen.received(2);
    assert.deepEqual(seen.calls, ['subscribed', '1', '2', '3']);
    assert.deepEqual(JSON.parse(seen.undecodable[0].raw), generic(2, null).data);
  });

  it('events in any response and on either side of a reply, passes them on in order before an unasked disconnect', async () => {
    const server = await startBayeux();
    server.next.subscribe.push((ok) => [generic(1), ok, generic(2)]);
    server.next.connect.push(
      (ok) => [{ ...ok, id: Number(ok.id) }, generic(3)],
      (ok) => [generic(4), { ...ok, id: undefined, advice: { interval: 5, reconnect: 'retry' } }],
      (ok) => [generic(5), { channel: '/meta/disconnect', successful: true }, generic(6), ok],
    );
    const seen = server.subscribe();
    const { code, pace } = await seen.ended;
    assert.deepEqual([code, pace], ['COMETD_SESSION_ENDED', 'now']);
    assert.deepEqual(seen.calls, ['subscribed', ...idRange(1, 6)]);
    assert.deepEqual(
      server.sent('connect').map(({ message }) => message.advice),
      [{ timeout: 0 }, undefined, undefined],
    );
  });

  it('advice to stop in a successful reply, does not go quiet', async () => {
    const server = await startBayeux();
    for (const reconnect of ['none', 'handshake']) {
      server.next.connect.push((ok) => [{ ...ok, advice: { reconnect } }]);
      assert.equal((await server.subscribe().ended).code, 'COMETD_SESSION_ENDED');
    }
  });

  it('a silent socket, gives up and says goodbye', async () => {
    const server = await startBayeux({ cometdSilenceMs: 50 });
    assert.equal((await server.subscribe().ended).code, 'TIMEOUT');
    assert.equal(server.sent('disconnect').length, 1);
  });

  it('cookies, returns the newest of each, within their session only', async () => {
    const server = await startBayeux();
    const setting =
      (...cookies) =>
      (ok, response) =>
        response.json(200, [ok], { 'set-cookie': cookies });
    server.next.handshake.push(setting('BAYEUX_BROWSER=b; Path=/', 'sfdc-stream=a==; Secure', 'old=1'));
    server.next.subscribe.push(setting('sfdc-stream=new; Expires=Sat, 02 Jan 2100 00:00:00 GMT', 'old=1; Max-Age=0'));
    server.next.connect.push(refusal('403::Unknown client'));
    await server.subscribe().ended;
    await server.subscribe().subscribed();
    assert.equal(server.sent('subscribe')[0].headers.cookie, 'BAYEUX_BROWSER=b; sfdc-stream=a==; old=1');
    assert.equal(server.sent('connect')[0].headers.cookie, 'BAYEUX_BROWSER=b; sfdc-stream=new');
    assert.equal(server.sent('handshake')[1].headers.cookie, undefined);
  });

  it('a filter and a replay id beyond 2^53, keeps both exact', async () => {
    const server = await startBayeux();
    const filtered = `/topic/Accounts?Name='O\\'Brien "x"'&City='Köln'`;
    const event = (name) =>
      JSON.stringify({
        channel: name,
        data: { event: { replayId: 0, type: 'updated' }, sobject: { Id: 'a' } },
      }).replace(':0', ':9007199254740995');
    server.next.connect.push(
      (ok, response) => void response.end(`[${event(filtered)},${event('/topic/Accounts')},${JSON.stringify(ok)}]`),
    );
    const seen = server.subscribe({ from: { after: '9007199254740993' } }, filtered);
    await seen.received(2);
    assert.deepEqual(seen.ids(), ['9007199254740995', '9007199254740995']);
    assert.equal(server.sent('subscribe')[0].message.subscription, filtered);
    assert.match(server.sent('subscribe')[0].body, /"ext":{"replay":{"\/topic\/Accounts":9007199254740993}}/);
  });

  it('10 MB in chunks that split characters, passes it on intact, and polls again only when most is handed over', async () => {
    const server = await startBayeux();
    const text = 'é😀'.repeat(160);
    server.next.connect.push((ok, response) => {
      const body = Buffer.from(JSON.stringify([...generics(1, 10_000, text), ok]));
      for (let at = 0; at < body.length; at += 4099) response.write(body.subarray(at, at + 4099));
      response.end();
    });
    const seen = server.subscribe({ capacity: 1000 });
    await seen.received(1000);
    await sleep(50);
    assert.ok(seen.events.length < 1100);
    assert.equal(server.sent('connect').length, 1);
    seen.capacity = Infinity;
    await seen.received(10_000);
    assert.deepEqual(seen.ids(), idRange(1, 10_000));
    assert.ok(seen.payloads().every((payload) => payload === text));
    await until(() => server.sent('connect').length === 2);
  });

  it('a receiver that is not ready, lets the poll under way finish, then lets go and still hands over everything', async () => {
    const server = await startBayeux({ cometdLingerMs: 20 });
    let answerPoll;
    server.next.connect.push(
      (ok) => [generic(1), ok],
      (ok, response) => void (answerPoll = () => response.json(200, [generic(2), ok])),
    );
    server.next.disconnect.push((ok) => [generic(3), ok]);
    const seen = server.subscribe({ capacity: 1 });
    await until(() => answerPoll);
    await sleep(80);
    assert.equal(server.sent('disconnect').length, 0);
    answerPoll();
    await until(() => server.sent('disconnect').length === 1);
    seen.capacity = Infinity;
    assert.equal(await seen.ended, 'let go');
    assert.deepEqual(seen.calls, ['subscribed', '1', '2', '3']);
    assert.equal(server.sent('connect').length, 2);
  });

  it('a lost poll, ignores events that come with the goodbye', async () => {
    const server = await startBayeux();
    server.next.connect.push((_, response) => void response.destroy());
    server.next.disconnect.push((ok) => [generic(9), ok]);
    const seen = server.subscribe();
    await seen.ended;
    assert.deepEqual(seen.calls, ['subscribed']);
  });

  it('an abort at any step, ends the session and leaves no timer', async () => {
    const server = await startBayeux();
    const timers = activeTimers();
    for (const step of steps) {
      let answer;
      server.next[step].push((ok, response) => void (answer = () => response.json(200, [ok])));
      const seen = server.subscribe();
      await until(() => answer);
      const ended = seen.abort();
      answer();
      assert.equal((await ended).name, 'AbortError');
      assert.equal(server.requests.at(-1).step, 'disconnect');
      assert.equal(server.requests.at(-1).message.clientId, 'client');
    }
    server.next.connect.push((ok) => [generic(1), { ...ok, advice: { interval: 15_000 } }]);
    const resting = server.subscribe();
    await resting.received(1);
    await resting.abort();
    assert.ok(activeTimers() <= timers);
    assert.equal(globalThis.window, undefined);
  });

  it('an abort while the server answers nothing, still settles', async () => {
    const server = await startBayeux();
    server.next.handshake.push(() => undefined);
    const seen = server.subscribe();
    await until(() => server.requests.length === 1);
    assert.equal((await seen.abort()).name, 'AbortError');
  });

  it('a probe, shakes hands and leaves', async () => {
    const server = await startBayeux();
    await probeCometd(server.org, new AbortController().signal);
    assert.deepEqual(
      server.requests.map(({ step }) => step),
      ['handshake', 'disconnect'],
    );
  });

  describe('a timestamp that may be a Date,', () => {
    const topic = '/event/Order__e';
    const midnight = '2027-01-02T00:00:00.000Z';
    const schema = record('Order__e', [
      nullable('Day__c', 'long', 'DateOnly'),
      nullable('When__c', 'long', 'DateTime'),
    ]);
    const order = (replayId, payload) => ({ channel: topic, data: { schema: 'id', event: { replayId }, payload } });
    const orders = (ok) => [
      order(1, { Day__c: null }),
      order(2, { Day__c: midnight, When__c: midnight }),
      order(3, { Day__c: midnight }),
      ok,
    ];

    it('reads the schema once', async () => {
      const server = await startBayeux();
      server.onRest = (_, response) => response.json(200, schema);
      server.next.connect.push(orders);
      const seen = server.subscribe({}, topic);
      await seen.received(3);
      assert.deepEqual(seen.payloads(), [
        { Day__c: null },
        { Day__c: '2027-01-02', When__c: midnight },
        { Day__c: '2027-01-02' },
      ]);
      assert.equal(server.restCalls(), 1);
    });

    it('goes on without a schema that is refused', async () => {
      const server = await startBayeux();
      server.next.connect.push(orders);
      const seen = server.subscribe({}, topic);
      await seen.received(3);
      assert.deepEqual(seen.payloads()[2], { Day__c: midnight });
      assert.equal(server.restCalls(), 1);
    });

    it('spends no more deliveries while the schema is out of reach', async () => {
      const server = await startBayeux();
      server.onRest = (_, response) => brokenReplies['an HTML 503'](response);
      server.next.connect.push(orders);
      const seen = server.subscribe({}, topic);
      assert.equal((await seen.ended).pace, 'soon');
      assert.deepEqual(seen.ids(), ['1']);
      assert.equal((await server.subscribe({}, topic).ended).pace, 'soon');
      assert.equal(server.sent('handshake').length, 1);
    });

    it("asks for a PushTopic's object", async () => {
      const server = await startBayeux();
      const fields = [
        { name: 'CloseDate', type: 'date' },
        { name: 'LastModifiedDate', type: 'datetime' },
        { name: 'Name', type: 'string' },
      ];
      server.onRest = ({ url }, response) =>
        response.json(
          200,
          url.endsWith('/Opportunity/describe') ? { fields } : { records: [{ Query: 'SELECT Id FROM Opportunity' }] },
        );
      const sobject = {
        Id: 'a',
        CloseDate: midnight,
        Name: midnight,
        LastModifiedDate: '2027-01-02T10:00:00.000+0000',
      };
      server.next.connect.push((ok) => [{ channel: '/topic/Deals', data: { event: { replayId: 1 }, sobject } }, ok]);
      const seen = server.subscribe({}, '/topic/Deals');
      await seen.received(1);
      assert.deepEqual(seen.payloads(), [
        { ...sobject, CloseDate: '2027-01-02', LastModifiedDate: '2027-01-02T10:00:00.000Z' },
      ]);
    });
  });
});
