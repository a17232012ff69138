const { once } = require('node:events');
const { text } = require('node:stream/consumers');
const { SMTPServer } = require('smtp-server');
const { freePorts } = require('../../../scripts/free-ports.js');
const { useServer } = require('./server.js');

/** A mail server in the test's own process. */
class Smtp {
  /** `{ to, subject, body }` of each mail that was accepted in the current test. */
  mails = [];
  /** A mail for which this is true is refused with 550. */
  refuses = () => false;

  async create() {
    [this.port] = await freePorts([0]);
    await this.start();
  }

  async start() {
    if (this.server) return;
    this.server = new SMTPServer({
      disabledCommands: ['AUTH', 'STARTTLS'],
      disableReverseLookup: true,
      closeTimeout: 1,
      onData: (stream, session, reply) => text(stream).then((raw) => reply(this.#take(raw, session)), reply),
    });
    this.server.on('error', () => undefined);
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
  }

  async stop() {
    const { server } = this;
    this.server = undefined;
    if (server) await new Promise((resolve) => server.close(resolve));
  }

  async restart() {
    await this.stop();
    await this.start();
  }

  dispose() {
    return this.stop();
  }

  /** An e-mail node that sends here. It takes the subject from `msg.topic`, and the sender from `msg.from`. */
  node(id, properties) {
    const server = { server: '127.0.0.1', port: this.port, secure: false, tls: false, authtype: 'NONE' };
    return { id, type: 'e-mail', name: 'sales@example.test', ...server, wires: [], ...properties };
  }

  #take(raw, { envelope }) {
    const end = raw.indexOf('\r\n\r\n');
    const mail = {
      to: envelope.rcptTo.map(({ address }) => address),
      subject: /^Subject: (.*)$/m.exec(raw.slice(0, end))?.[1],
      body: raw.slice(end).trim(),
    };
    if (this.refuses(mail)) return Object.assign(new Error('Refused'), { responseCode: 550 });
    this.mails.push(mail);
    return null;
  }
}

function useSmtp() {
  const smtp = useServer(new Smtp());
  beforeEach(() => Object.assign(smtp, { mails: [], refuses: () => false }));
  return smtp;
}

module.exports = { useSmtp };
