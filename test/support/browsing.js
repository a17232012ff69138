const assert = require('node:assert/strict');
const { isDeepStrictEqual } = require('node:util');

/** Asks a Node-RED what the event browser asks it. */
class Browsing {
  constructor(red, headers) {
    Object.assign(this, { red, headers });
  }

  async ask(action, more) {
    const { red, headers } = this;
    const response = await red.admin('/salesforce-boomi/events', {
      method: 'POST',
      json: { action, ...more },
      headers,
    });
    if (!response.ok) throw new Error(response.status === 400 ? (await response.json()).error : `${response.status}`);
    return response.json();
  }

  /** Every page. */
  async rows(filter = {}, limit = 1000) {
    const rows = [];
    let cursor;
    do {
      const answer = await this.ask('search', { filter, limit, cursor });
      assert.deepEqual(answer.problems, []);
      rows.push(...answer.events);
      ({ cursor } = answer);
    } while (cursor !== undefined);
    return rows;
  }

  /** Waits until the rows, as `summary` gives them, are these. */
  async lists(filter, expected) {
    let rows;
    const isListed = async () => isDeepStrictEqual((rows = await this.rows(filter)).map(summary), expected);
    await this.red.until(isListed, () => `${JSON.stringify(expected)}; listed: ${JSON.stringify(rows?.map(summary))}`);
    return rows;
  }

  async counts(filter, outcomes) {
    let answer;
    const isCounted = async () => isDeepStrictEqual((answer = await this.ask('count', { filter })).outcomes, outcomes);
    await this.red.until(isCounted, () => `${JSON.stringify(outcomes)}; counted: ${JSON.stringify(answer)}`);
  }

  async eraseAll() {
    await this.ask('erase', { filter: { upTo: (await this.ask('count')).upTo } });
  }
}

/** Such as "Acme done": a row's name or first value, and its outcome. */
function summary({ fields, outcome }) {
  return `${(fields.find(([name]) => name === 'Name' || name === 'Order_Number__c') ?? fields[0])[1]} ${outcome}`;
}

/** A Function node that fails every message with "bad" in it. */
function picky(next = 'events') {
  const func = `if (!global.get('mended') && JSON.stringify(msg.payload).includes('bad')) throw new Error('no such customer');
    return msg;`;
  return { id: 'check', type: 'function', name: 'check', func, outputs: 1, x: 300, wires: [[next]] };
}

function setMended(red, mended) {
  return red.evaluate((RED, given) => RED.nodes.getNode('check').context().global.set('mended', given), mended);
}

/** A message is parked only when others pass between its tries. */
async function untilParked(browsing, count, sendGood) {
  const isParked = async () => (sendGood(), (await browsing.rows({ outcome: 'parked' })).length >= count);
  await browsing.red.until(isParked, `${count} parked`);
}

module.exports = { Browsing, picky, setMended, summary, untilParked };
