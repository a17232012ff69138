const { execFile } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { promisify } = require('node:util');
const mysql = require('mysql2/promise');
const { Server, useServer } = require('./server.js');

const account = { user: 'tester', password: 'maria-pass-7d2e' };

class MariaDb extends Server {
  #databases = 0;

  async prepare() {
    const login = `'${account.user}'@'127.0.0.1'`;
    fs.writeFileSync(
      path.join(this.folder, 'init.sql'),
      `CREATE USER IF NOT EXISTS ${login} IDENTIFIED BY '${account.password}';\nGRANT ALL ON *.* TO ${login};\n`,
    );
    await promisify(execFile)('mariadb-install-db', [...this.#settings(), '--skip-test-db'], { env: this.env });
  }

  command() {
    return [
      'mariadbd',
      ...this.#settings(),
      '--bind-address=127.0.0.1',
      `--port=${this.port}`,
      `--socket=${path.join(this.folder, 'socket')}`,
      `--init-file=${path.join(this.folder, 'init.sql')}`,
      '--skip-name-resolve',
      // A commit reaches the operating system, so it outlives a kill, but does not wait for the disk.
      '--innodb-flush-log-at-trx-commit=2',
    ];
  }

  ping() {
    return this.query(undefined, 'SELECT 1');
  }

  /** The name of a new, empty database. */
  async newDatabase() {
    const name = `test_${++this.#databases}`;
    await this.query(undefined, `CREATE DATABASE ${name}`);
    return name;
  }

  /** Dates and decimals come as text. */
  async query(database, text, values) {
    const options = { host: '127.0.0.1', port: this.port, ...account, database, dateStrings: true };
    const connection = await mysql.createConnection(options);
    try {
      return (await connection.query(text, values))[0];
    } finally {
      connection.destroy();
    }
  }

  /** The config node of `{ type: 'mysql', mydb: 'mariadb' }`. */
  configNode(database, properties) {
    const address = { host: '127.0.0.1', port: this.port, db: database };
    return { id: 'mariadb', type: 'MySQLdatabase', ...address, credentials: account, ...properties };
  }

  #settings() {
    const data = path.join(this.folder, 'data');
    return ['--no-defaults', `--datadir=${data}`, `--user=${os.userInfo().username}`, '--innodb-log-file-size=8M'];
  }
}

module.exports = { MariaDb, useMariaDb: () => useServer(new MariaDb()) };
