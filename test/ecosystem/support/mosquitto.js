const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const mqtt = require('mqtt');
const { cleanUp } = require('../../support/clean-up.js');
const { Server, useServer } = require('./server.js');

class Mosquitto extends Server {
  prepare() {
    const settings = [
      `listener ${this.port} 127.0.0.1`,
      'allow_anonymous true',
      `user ${os.userInfo().username}`,
      'persistence true',
      `persistence_location ${this.folder}/`,
      'max_queued_messages 0',
    ];
    fs.writeFileSync(path.join(this.folder, 'mosquitto.conf'), settings.join('\n'));
  }

  command() {
    return ['mosquitto', '-c', 'mosquitto.conf'];
  }

  async ping() {
    await (await this.#connect({ reconnectPeriod: 0 })).endAsync();
  }

  /** Cleanly, since Mosquitto saves sessions and their messages only then. */
  stop(signal = 'SIGTERM') {
    return super.stop(signal);
  }

  /** Publishes each text at QoS 1. */
  async publish(topic, texts) {
    const client = await this.#connect({ reconnectPeriod: 0 });
    for (const text of texts) await client.publishAsync(topic, text, { qos: 1 });
    await client.endAsync();
  }

  /** A live array of the texts on a topic, until the current test ends. The subscription outlives a restart. */
  async subscribe(topic) {
    const texts = [];
    const client = await this.#connect({ clean: false, clientId: `test-${crypto.randomUUID()}`, reconnectPeriod: 50 });
    cleanUp(() => client.endAsync(true));
    client.on('error', () => undefined).on('message', (_topic, bytes) => texts.push(bytes.toString()));
    await client.subscribeAsync(topic, { qos: 1 });
    return texts;
  }

  /** The config node of `{ type: 'mqtt out', broker: 'mosquitto' }`, and of `mqtt in`. */
  configNode(properties) {
    const address = { broker: '127.0.0.1', port: this.port, protocolVersion: '4' };
    return { id: 'mosquitto', type: 'mqtt-broker', ...address, autoConnect: true, cleansession: true, ...properties };
  }

  #connect(options) {
    return mqtt.connectAsync(`mqtt://127.0.0.1:${this.port}`, options, false);
  }
}

module.exports = { useMosquitto: () => useServer(new Mosquitto()) };
