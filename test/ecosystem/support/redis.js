const Client = require('ioredis');
const { Server, useServer } = require('./server.js');

class Redis extends Server {
  command() {
    return ['redis-server', '--bind', '127.0.0.1', '--port', this.port, '--save', '', '--appendonly', 'yes'];
  }

  ping() {
    return this.call('PING');
  }

  /** One command, such as `call('LRANGE', 'orders', 0, -1)`. */
  async call(...command) {
    const client = new Client(this.port, '127.0.0.1', { retryStrategy: () => null }).on('error', () => undefined);
    try {
      return await client.call(...command);
    } finally {
      client.disconnect();
    }
  }

  /** The config node of `{ type: 'redis-command', server: 'redis' }`, and of `redis-in` and `redis-out`. */
  configNode(properties) {
    const options = JSON.stringify({ host: '127.0.0.1', port: this.port });
    // The nodes share a connection by this name.
    return {
      id: 'redis',
      type: 'redis-config',
      name: `redis-${this.port}`,
      options,
      optionsType: 'json',
      ...properties,
    };
  }
}

module.exports = { useRedis: () => useServer(new Redis()) };
