const { execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { Client } = require('pg');
const { freePorts } = require('../../scripts/free-ports.js');
const { until } = require('./until.js');

const password = 'pg-pass-4f1c9a';

/** Debian keeps the server's programs off the PATH. */
function program(name) {
  const debian = '/usr/lib/postgresql';
  const newest = fs.existsSync(debian) && Math.max(...fs.readdirSync(debian).map(Number));
  return newest ? path.join(debian, String(newest), 'bin', name) : name;
}

/** PostgreSQL refuses to run as root. */
function account() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  return { uid: id('-u'), gid: id('-g') };
}

/** A throwaway PostgreSQL server on loopback, which a test may stop and start. */
class Postgres {
  password = password;
  #databases = 0;

  /** tls: `{ cert, key }` switches TLS on. hba: the lines of pg_hba.conf. durable: commits wait for the disk. */
  async create({ tls, hba, durable = false } = {}) {
    this.durable = durable;
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), 'postgres-test-'));
    this.options = { ...account(), cwd: this.folder };
    if (this.options.uid) fs.chownSync(this.folder, this.options.uid, this.options.gid);
    fs.writeFileSync(path.join(this.folder, 'password'), password);
    const settings = [
      '--username=tester',
      '--pwfile=password',
      '--auth=scram-sha-256',
      '--no-locale',
      '--encoding=UTF8',
    ];
    execFileSync(program('initdb'), ['--pgdata=data', '--no-sync', ...settings], this.options);
    if (tls) {
      this.#write('server.crt', tls.cert);
      this.#write('server.key', tls.key);
      this.#write('postgresql.auto.conf', 'ssl = on\n');
    }
    if (hba) this.#write('pg_hba.conf', hba.join('\n'));
    [this.port] = await freePorts([0]);
    await this.start();
  }

  async start() {
    if (this.child) return;
    const settings = ['-D', 'data', '-h', '127.0.0.1', '-p', this.port, '-k', '', ...(this.durable ? [] : ['-F'])];
    this.child = spawn(program('postgres'), settings, { ...this.options, stdio: 'ignore' });
    await until(() => this.query(this.#url('postgres'), 'SELECT 1').catch(() => false), 'PostgreSQL to start');
  }

  /** Drops every connection at once, as a crash does. */
  async stop() {
    const { child } = this;
    this.child = undefined;
    if (child?.kill('SIGQUIT')) await once(child, 'exit');
  }

  async dispose() {
    await this.stop();
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  /** The URL of a new, empty database. */
  async newDatabase() {
    await this.start();
    const name = `test_${++this.#databases}`;
    await this.query(this.#url('postgres'), `CREATE DATABASE ${name}`);
    return this.#url(name);
  }

  /** An `event-store` on a new, empty database. */
  async newStoreNode() {
    return { id: 'store', type: 'event-store', credentials: { url: await this.newDatabase() } };
  }

  async query(url, text, values) {
    const client = new Client(url);
    await client.connect();
    try {
      return (await client.query(text, values)).rows;
    } finally {
      await client.end();
    }
  }

  #write(name, content) {
    const file = path.join(this.folder, 'data', name);
    fs.writeFileSync(file, content, { mode: 0o600 });
    if (this.options.uid) fs.chownSync(file, this.options.uid, this.options.gid);
  }

  #url(database) {
    return `postgres://tester:${password}@127.0.0.1:${this.port}/${database}`;
  }
}

/** One server for the tests of the calling `describe`. `optionsOf` gives the options of `create`. */
function usePostgres(optionsOf) {
  const postgres = new Postgres();
  before(async () => postgres.create(await optionsOf?.()));
  after(() => postgres.dispose());
  return postgres;
}

module.exports = { Postgres, usePostgres };
