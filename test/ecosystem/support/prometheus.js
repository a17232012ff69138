const fs = require('node:fs');
const path = require('node:path');
const { Server } = require('./server.js');

/** Scrapes as `jobs` say, which are its `scrape_configs`, once a second. */
class Prometheus extends Server {
  constructor(jobs) {
    super();
    this.jobs = jobs;
  }

  prepare() {
    const settings = { global: { scrape_interval: '1s' }, scrape_configs: this.jobs };
    fs.writeFileSync(path.join(this.folder, 'prometheus.yml'), JSON.stringify(settings));
  }

  command() {
    const files = ['--config.file=prometheus.yml', '--storage.tsdb.path=data'];
    return ['prometheus', ...files, `--web.listen-address=127.0.0.1:${this.port}`];
  }

  ping() {
    return this.query('up');
  }

  /** The series that an expression gives now, each with its labels and `value`. */
  async query(expression) {
    const response = await fetch(`http://127.0.0.1:${this.port}/api/v1/query?query=${encodeURIComponent(expression)}`);
    const { data } = await response.json();
    return data.result.map(({ metric, value }) => ({ ...metric, value: Number(value[1]) }));
  }
}

module.exports = { Prometheus };
