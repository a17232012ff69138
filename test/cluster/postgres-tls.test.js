const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { generate } = require('selfsigned');
const { defaultTimings } = require('../../dist/core/timings.js');
const { Database } = require('../../dist/store/postgres/database.js');
const { cleanUp } = require('../support/clean-up.js');
const { startNodeRed } = require('../support/node-red.js');
const { ask } = require('../support/org-flows.js');
const { usePostgres } = require('../support/postgres.js');
const { temporaryFolder } = require('../support/temporary-folder.js');

const isEncrypted = 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';

function connect(url) {
  const database = new Database(url, defaultTimings);
  cleanUp(() => database.close());
  return database;
}

/** "encrypted", "plain", or the message of the failure. */
function outcomeOf(url) {
  return connect(url)
    .query(isEncrypted)
    .then(
      ([{ ssl }]) => (ssl ? 'encrypted' : 'plain'),
      (error) => `${error.pace}: ${error.message}`,
    );
}

describe("TLS in an event-store's URL", () => {
  const options = { keyType: 'ec', algorithm: 'sha256' };
  const authorityNamed = (value) =>
    generate([{ name: 'commonName', value }], { ...options, extensions: [{ name: 'basicConstraints', cA: true }] });
  let authority, stranger, caFile, strangerFile;

  // The certificate names localhost only, so 127.0.0.1 is the same server under a wrong name.
  const server = usePostgres(async () => {
    [authority, stranger] = await Promise.all([authorityNamed('Test CA'), authorityNamed('Another CA')]);
    const { cert, private: key } = await generate([{ name: 'commonName', value: 'localhost' }], {
      ...options,
      ca: { key: authority.private, cert: authority.cert },
      extensions: [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'localhost' }] }],
    });
    const hba = ['host all tester', 'hostssl all hosted', 'hostnossl all legacy'];
    return { tls: { cert, key }, hba: hba.map((line) => `${line} 127.0.0.1/32 scram-sha-256`) };
  });
  const serverWithoutTls = usePostgres();
  let byAddress, byName;

  before(async () => {
    byAddress = await server.newDatabase();
    byName = byAddress.replace('127.0.0.1', 'localhost');
    for (const user of ['hosted', 'legacy']) {
      await server.query(byAddress, `CREATE USER ${user} PASSWORD '${server.password}'`);
    }
  });

  beforeEach(() => {
    const folder = temporaryFolder();
    [caFile, strangerFile] = [path.join(folder, 'our ca.pem'), path.join(folder, 'other.pem')];
    fs.writeFileSync(caFile, authority.cert);
    fs.writeFileSync(strangerFile, stranger.cert);
  });

  it('is used without sslmode wherever the server takes it', async () => {
    assert.equal(await outcomeOf(byAddress), 'encrypted');
    assert.equal(await outcomeOf(byAddress.replace('tester', 'hosted')), 'encrypted');
    assert.equal(await outcomeOf(byAddress.replace('tester', 'legacy')), 'plain');
    assert.equal(await outcomeOf(await serverWithoutTls.newDatabase()), 'plain');
  });

  it('follows sslmode and sslrootcert', async () => {
    for (const [url, expected] of [
      [`${byAddress}?sslmode=disable`, 'plain'],
      [`${byAddress}?ssl=false`, 'plain'],
      [`${byAddress}?sslmode=no-verify`, 'encrypted'],
      [`${byAddress}?sslmode=no-verify&sslrootcert=${strangerFile}`, 'encrypted'],
      [`${byAddress}?sslmode=require&uselibpqcompat=true`, 'encrypted'],
      [`${byAddress}?sslmode=verify-ca&sslrootcert=${caFile}`, 'encrypted'],
      [`${byAddress}?sslmode=VERIFY-CA&sslrootcert=${caFile}`, 'encrypted'],
      [`${byName}?sslmode=verify-full&sslrootcert=${caFile}`, 'encrypted'],
      [`${byName}?sslmode=require&channel_binding=require&sslrootcert=${caFile}`, 'encrypted'],
    ]) {
      assert.equal(await outcomeOf(url), expected, url);
    }
  });

  it('verifies the server whenever the URL asks for TLS, and says what to add', async () => {
    const modes = ['allow', 'prefer', 'require', 'verify-ca', 'verify-full', 'mistyped'].map((m) => `sslmode=${m}`);
    const strangers = [`sslrootcert=${strangerFile}`, `sslmode=verify-ca&sslrootcert=${strangerFile}`];
    for (const query of [...modes, ...strangers, 'ssl=true', 'sslrootcert=system']) {
      assert.match(await outcomeOf(`${byName}?${query}`), /^slow: .*private CA.*add sslrootcert=/, query);
    }
    for (const query of ['', '&sslmode=require', '&sslmode=verify-full']) {
      assert.match(await outcomeOf(`${byAddress}?sslrootcert=${caFile}${query}`), /^slow: .*Use a host name/, query);
    }
    const withoutTls = await serverWithoutTls.newDatabase();
    for (const query of [...modes, 'sslmode=no-verify']) {
      assert.match(await outcomeOf(`${withoutTls}?${query}`), /^slow: .*Switch TLS on/, query);
    }
  });

  it('tells a server that wants TLS from a wrong password', async () => {
    const hosted = byAddress.replace('tester', 'hosted');
    assert.match(await outcomeOf(`${hosted}?sslmode=disable`), /^slow: .*take sslmode=disable out/);
    assert.match(await outcomeOf(hosted.replace(server.password, 'wrong')), /^slow: .*Check the user and password/);
  });

  it('fails only the query when a certificate file has gone', async () => {
    const database = connect(`${byName}?sslrootcert=${caFile}`);
    await database.query('SELECT 1');
    fs.rmSync(caFile);
    const results = await Promise.allSettled([1, 2, 3].map(() => database.query('SELECT 1 / 0')));
    assert.match(results[2].reason.message, /Correct the path of the certificate/);
    fs.writeFileSync(caFile, authority.cert);
    assert.deepEqual(await database.query(isEncrypted), [{ ssl: true }]);
  });

  describe('in Test connection', () => {
    const testerOf = (red) => (url) => ask(red, 'store/test', { draft: { id: 'store', credentials: { url } } });

    it('takes the CAs that Node.js trusts for sslrootcert=system, with the host name checked', async () => {
      const test = testerOf(await startNodeRed({ env: { NODE_EXTRA_CA_CERTS: caFile } }));
      assert.equal((await test(`${byName}?sslrootcert=system`)).checks[0].ok, true);
      for (const query of ['sslrootcert=system&sslmode=verify-ca', 'sslmode=verify-ca']) {
        assert.match((await test(`${byAddress}?${query}`)).error, /Use a host name/);
      }
    });

    it('fails a user who cannot create or write the tables, and leaves no table behind', async () => {
      const test = testerOf(await startNodeRed());
      const admin = await server.newDatabase();
      const tablesCheck = async (query = '') => (await test(admin.replace('tester', 'hosted') + query)).checks[1];
      const assertFails = async (pattern, query) => {
        const { ok, detail } = await tablesCheck(query);
        assert.equal(ok, false);
        assert.match(detail, pattern);
      };
      await server.query(admin, 'REVOKE CREATE ON SCHEMA public FROM PUBLIC');
      await assertFails(/Let the user create tables/);

      await server.query(admin, 'GRANT CREATE ON SCHEMA public TO hosted');
      assert.deepEqual(await tablesCheck(), {
        subject: 'tables',
        ok: true,
        detail: 'can be created in the schema public',
      });
      assert.deepEqual(await server.query(admin, "SELECT FROM pg_tables WHERE schemaname = 'public'"), []);
      await assertFails(/primary server/, '?options=-c default_transaction_read_only=on');

      await server.query(admin, 'CREATE TABLE salesforce_boomi_old (); GRANT SELECT ON salesforce_boomi_old TO hosted');
      await assertFails(/read and write salesforce_boomi_old/);
    });
  });
});
