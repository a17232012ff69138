// Many events, and a Function that counts them.

/** The simulator encodes this many events and sends them in turn. It is prime, so that no lost batch goes unseen. */
const cycle = 97;
const orders = '/event/Order__e';

function flood(rig, count, fields) {
  rig.org.flood(orders, count, (index) => ({ Order_Number__c: 'A', Quantity__c: index, ...fields }), {
    distinct: cycle,
  });
}

/** Checks the order inside Node-RED, since reporting each message would cost more than receiving it. */
function counter({ open, delayMs = 0 }) {
  const initialize = `global.set('tally', { next: 0, wrong: 0, open: ${open}, held: [] });`;
  const func = `
    const tally = global.get('tally');
    if (msg.payload.Quantity__c !== tally.next++ % ${cycle}) tally.wrong++;
    if (!tally.open) await new Promise((resolve) => tally.held.push(resolve));
    ${delayMs ? `await new Promise((resolve) => setTimeout(resolve, ${delayMs}));` : ''}`;
  return { id: 'counter', type: 'function', outputs: 0, func, initialize, wires: [] };
}

function tally(red, open = false) {
  return red.evaluate((RED, opens) => {
    const state = RED.nodes.getNode('counter').context().global.get('tally');
    if (opens) state.open = true;
    if (opens) for (const resolve of state.held.splice(0)) resolve();
    return { next: state.next, wrong: state.wrong };
  }, open);
}

module.exports = { counter, flood, tally };
