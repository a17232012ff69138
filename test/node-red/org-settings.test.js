const assert = require('node:assert/strict');
const { generateKeyPairSync } = require('node:crypto');
const fc = require('fast-check');
const { SettingError } = require('../../dist/core/faults.js');
const { orgSettings } = require('../../dist/node-red/org-settings.js');
const { parsePrivateKey } = require('../../dist/salesforce/auth/jwt.js');
const { parseLoginUrl } = require('../../dist/salesforce/auth/login-url.js');
const { soqlText } = require('../../dist/salesforce/rest/soql.js');
const { privateCa } = require('../support/private-ca.js');

/** What `parse` gives, or undefined for a SettingError. Any other error fails the test. */
function unlessRefused(parse) {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof SettingError)) throw error;
  }
}

describe('a login URL', () => {
  const acme = 'https://acme.my.salesforce.com';
  for (const [pasted, expected] of [
    ['acme.my.salesforce.com', acme],
    [' "HTTPS://Acme.My.Salesforce.com/"\r\n', acme],
    [`${acme}/services/oauth2/token?a=b#c`, acme],
    ['https://acme.lightning.force.com/lightning/page/home', acme],
    ['https://acme.my.salesforce-setup.com/lightning/setup/SetupOneHome/home', acme],
    ['acme--uat.sandbox.lightning.force.com', 'https://acme--uat.sandbox.my.salesforce.com'],
    ['acme-dev-ed.develop.my.salesforce-setup.com', 'https://acme-dev-ed.develop.my.salesforce.com'],
    ['https://acme.my.site.com/partners/s/login', 'https://acme.my.site.com/partners'],
    ['https://acme.my.site.com/services/oauth2/token', 'https://acme.my.site.com'],
    ['localhost:8123/', 'http://localhost:8123'],
    ['https://127.0.0.1:8123', 'https://127.0.0.1:8123'],
  ]) {
    it(`${pasted.trim()} means ${expected}`, () => assert.equal(parseLoginUrl(pasted), expected));
  }

  it('is refused, with the reason, when it is not an address or not encrypted', () => {
    assert.throws(() => parseLoginUrl('http://acme.my.salesforce.com'), /must start with https/);
    for (const pasted of ['acme', 'bot@acme.example', 'ftp://acme.example', 'my org']) {
      assert.throws(() => parseLoginUrl(pasted), /My Domain address/);
    }
  });

  it('is refused or else stable, for any text', () => {
    const stable = (pasted) => {
      const url = unlessRefused(() => parseLoginUrl(pasted));
      if (url !== undefined) assert.equal(parseLoginUrl(url), url);
    };
    fc.assert(fc.property(fc.oneof(fc.string(), fc.webUrl(), fc.domain()), stable), { seed: 1, numRuns: 500 });
  });
});

describe('a private key', () => {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const pem = (type, more) => privateKey.export({ type, format: 'pem', ...more });

  it('is read in either format, whatever became of its line ends', () => {
    const pasting = fc.record({
      type: fc.constantFrom('pkcs1', 'pkcs8'),
      lineEnd: fc.constantFrom('\n', '\r\n', '', ' ', '\\n', '\\r\\n', '\\\\n', '\n    '),
      around: fc.constantFrom('', '\ufeff', '"', '\n\n'),
      bare: fc.boolean(),
    });
    const read = ({ type, lineEnd, around, bare }) => {
      const text = bare ? pem(type).replace(/-.*-/g, '') : pem(type);
      return parsePrivateKey(around + text.replaceAll('\n', lineEnd) + around).equals(privateKey);
    };
    fc.assert(fc.property(pasting, read), { seed: 1, numRuns: 300 });
  });

  it('is found in a file that holds the certificate too', async () => {
    assert.ok(parsePrivateKey((await privateCa()).cert + pem('pkcs8')).equals(privateKey));
  });

  it('is refused by naming what was pasted instead', async () => {
    const { cert, key: ellipticKey } = await privateCa();
    const locked = { cipher: 'aes-128-cbc', passphrase: 'word' };
    for (const [pasted, problem] of [
      [cert, /holds a certificate/],
      [publicKey.export({ type: 'spki', format: 'pem' }), /public key/],
      [pem('pkcs8', locked), /has a passphrase/],
      [pem('pkcs1', locked), /has a passphrase/],
      [ellipticKey, /not an RSA key/],
      [pem('pkcs8').slice(0, 900), /cannot be read/],
      ['/etc/keys/server.key', /Paste the whole PEM file/],
    ]) {
      assert.throws(() => parsePrivateKey(pasted), { name: 'SettingError', message: problem });
    }
    fc.assert(
      fc.property(fc.string(), (text) => unlessRefused(() => parsePrivateKey(text)) === undefined),
      { seed: 1 },
    );
  });
});

describe("an org's settings", () => {
  const read = (config, credentials) =>
    orgSettings({ loginUrl: 'acme.example', ...config }, { clientId: ' key\n', clientSecret: 's ', ...credentials });

  it('take their defaults', () => {
    assert.deepEqual(read(), {
      login: { auth: 'client-credentials', loginUrl: 'https://acme.example', clientId: 'key', clientSecret: 's' },
      apiVersion: '68.0',
      clientName: 'node-red',
      pubsubEndpoint: 'api.pubsub.salesforce.com:443',
      pubsubPlaintext: false,
    });
  });

  it('accept versions and endpoints as people write them', () => {
    for (const apiVersion of ['v64.0', 64, ' V64 ', '64,0']) assert.equal(read({ apiVersion }).apiVersion, '64.0');
    for (const [pubsubEndpoint, expected] of [
      ['API.deu.pubsub.salesforce.com', 'api.deu.pubsub.salesforce.com:443'],
      ['grpcs://api.pubsub.salesforce.com:7443/', 'api.pubsub.salesforce.com:7443'],
    ]) {
      assert.equal(read({ pubsubEndpoint }).pubsubEndpoint, expected);
    }
  });

  it('take quotes off credentials, and complete an audience', () => {
    assert.equal(read({}, { clientSecret: '"A1B2"' }).login.clientSecret, 'A1B2');
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const credentials = { privateKey: privateKey.export({ type: 'pkcs8', format: 'pem' }) };
    for (const audience of ['test.salesforce.com', 'https://test.salesforce.com/']) {
      const { login } = read({ auth: 'jwt', username: 'a@example.com', audience }, credentials);
      assert.equal(login.audience, 'https://test.salesforce.com');
    }
  });

  it('name the one that is wrong', () => {
    assert.throws(() => read({ apiVersion: '36.0' }), /37.0 or later/);
    assert.throws(() => read({ clientName: 'a; defaultNamespace=b' }), /may have only letters/);
    assert.throws(() => read({ pubsubEndpoint: 'a b:c' }), /Pub\/Sub endpoint/);
    assert.throws(() => read({ pubsubPlaintext: true }), /this machine only/);
    assert.throws(() => read({ auth: 'password' }), /must be one of/);
    assert.throws(() => read({ auth: 'jwt' }), /username is empty/);
    assert.throws(() => read({ auth: 'browser' }), /Nobody has signed in/);
    assert.throws(() => read({}, { clientSecret: '${SF_SECRET}' }), /SF_SECRET, which is not set/);
  });
});

describe('text in SOQL', () => {
  it('stays one literal with the same value', () => {
    const meanings = { n: '\n', r: '\r', t: '\t', b: '\b', f: '\f' };
    const text = fc.string({ unit: fc.constantFrom(...'\'"\\\n\r\t\b\fné% ') });
    const roundTrips = (value) => {
      const [, inside] = /^'((?:[^'\\\n\r]|\\.)*)'$/.exec(soqlText(value));
      return inside.replace(/\\(.)/g, (_all, character) => meanings[character] ?? character) === value;
    };
    fc.assert(fc.property(text, roundTrips), { seed: 1, numRuns: 300 });
  });
});
