// Loopback servers for the core nodes that talk to the network.
const dgram = require('node:dgram');
const { once } = require('node:events');
const http = require('node:http');
const net = require('node:net');
const { cleanUp } = require('../../support/clean-up.js');

async function listen(server, port = 0) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => undefined)));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  cleanUp(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return server.address().port;
}

/** The path is the status. One that ends in `-once` is given only to the first request with each body. */
function statusInPath() {
  const seen = new Set();
  return (path, body) => (path.endsWith('-once') && seen.size === seen.add(body).size ? 200 : parseInt(path.slice(1)));
}

/** `answer(path, body, headers)` gives the status. */
async function startHttp(answer = statusInPath()) {
  const server = http.createServer(async (request, response) => {
    const status = await answer(request.url, Buffer.concat(await request.toArray()).toString(), request.headers);
    if (status === 'reset') request.socket.destroy();
    else response.writeHead(status).end('answer');
  });
  return `http://127.0.0.1:${await listen(server)}`;
}

function startEcho() {
  return listen(net.createServer((socket) => socket.pipe(socket)));
}

async function startUdp() {
  const socket = dgram.createSocket('udp4').bind(0, '127.0.0.1');
  await once(socket, 'listening');
  cleanUp(() => socket.close());
  return socket.address().port;
}

/** A port of ours that hangs up on everyone until `serve` is given a connection handler. */
async function startOutage() {
  let handle = (socket) => socket.destroy();
  const port = await listen(net.createServer((socket) => handle(socket)));
  return { port, serve: (handler) => (handle = handler) };
}

module.exports = { startEcho, startHttp, startOutage, startUdp };
