const { parseChannel } = require('../../dist/salesforce/channel.js');
const { cleanUp } = require('./clean-up.js');
const { sleep, until } = require('./until.js');

/**
 * Subscribes a transport with a receiver that notes each call. It is ready until it has `capacity` events, which a test can
 * raise. `ended` gives the fault, or 'let go'.
 */
function subscribe(transport, channel, { from = 'earliest', capacity = Infinity, mostAhead = 1000 } = {}) {
  const controller = new AbortController();
  const seen = {
    capacity,
    /** Each call in order: 'subscribed', or an event's, undecodable event's or keepalive's replay id. */
    calls: [],
    events: [],
    undecodable: [],
    keepalives: [],
    ids: () => seen.events.map((event) => event.replayId.shown),
    payloads: () => seen.events.map((event) => event.message(0).payload),
    subscribed: () => until(() => seen.calls.includes('subscribed')),
    received: (count) =>
      until(
        () => seen.events.length >= count,
        () => `${count} events, got ${seen.events.length} (${seen.outcome})`,
      ),
    abort() {
      controller.abort();
      return seen.ended;
    },
  };
  const note = (list, item, replayId) => {
    list.push(item);
    seen.calls.push(replayId.shown);
  };
  const receiver = {
    subscribed: () => seen.calls.push('subscribed'),
    events: (events) => events.forEach((event) => note(seen.events, event, event.replayId)),
    undecodable: (event) => note(seen.undecodable, event, event.replayId),
    keepalive: (replayId) => note(seen.keepalives, replayId, replayId),
    mostAhead,
    async ready(signal) {
      while (seen.events.length >= seen.capacity) await sleep(2, undefined, { signal });
    },
  };
  seen.ended = transport.subscribe(parseChannel(channel), from, receiver, controller.signal).then(
    () => (seen.outcome = 'let go'),
    (error) => (seen.outcome = error),
  );
  cleanUp(seen.abort);
  return seen;
}

/** The numbers from `first` to `last` as text, as replay ids are shown. */
const idRange = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => String(first + index));

module.exports = { idRange, subscribe };
