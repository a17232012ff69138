// What a release has stored must open in every later one. These samples are format 1: add new ones, and change none.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { grantName, openGrant } = require('../../dist/salesforce/auth/grant.js');
const { cleanUp } = require('../support/clean-up.js');
const { NodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');

describe('state of format 1', () => {
  const owner = '00Dxx0000001gEFEAY';
  const tokenOf = {
    cometd: String,
    pubsub: (replayId) => Buffer.from(`${replayId.toString(16).padStart(16, '0')}0000`, 'hex').toString('base64'),
  };

  for (const [transport, token] of Object.entries(tokenOf)) {
    it(`resumes a source from its position file, over ${transport}`, async () => {
      const sim = await startSimulator({ orgId: owner });
      for (const Order_Number__c of ['a', 'b', 'c']) sim.org.publish('/event/Order__e', { Order_Number__c });
      const [first, { replayId, fields }] = sim.org.events('/event/Order__e');
      const time = Date.parse(fields.CreatedDate);
      const last = { token: token(replayId), count: 1, time };
      const position = { transport, time, replayId: String(replayId), after: token(first.replayId), last };

      const source = {
        id: 'in',
        type: 'salesforce-in',
        org: 'org',
        channel: '/event/Order__e',
        transport,
        wires: [['got']],
      };
      const red = new NodeRed({ flow: [sim.orgNode(), source, { id: 'got', type: 'probe', wires: [] }] });
      cleanUp(() => red.dispose());
      const folder = path.join(red.userDir, 'salesforce-boomi', 'positions');
      fs.mkdirSync(folder, { recursive: true });
      fs.writeFileSync(
        path.join(folder, 'event-order-e.30e5e524098564fa.in.json'),
        JSON.stringify({ format: 1, owner, channel: '/event/order__e', nodeId: 'in', position }),
      );
      await red.start();
      assert.equal((await red.received('got', 1))[0].payload.Order_Number__c, 'c');
    });
  }

  it('opens a browser sign-in', () => {
    const tokenKey = 'A'.repeat(43);
    const sealed = {
      format: 1,
      iv: 'DzEUwLZH+fb9wjpu',
      tag: 'ZmOwHiY/qaDziDq+uTdM7g==',
      data: 'wFHWiMOrftRHRR/dRtw6HdyXyPQG8Pp9y5MPB+oz/xzR6UnqU1ZIFJ6ryCc6hs91nS8m1GimI5OwV8rj5lxoSexMeUKlupT4WrLKQ0OkMtGARmvVI9Xr2Sx2Ae/45VXOyy2uJM7vZ2QbliG7wYNJwAMABwiyMYmRtNJc2QcZl+crxfyoF1cNPEVlfWu9NTM2Goblvvc2R3fR93rtcR4Fpg6WEIsmne6SN98DMyjN2Mrxpkf/lVlohci5WizhuHF4ZIM8GLmGnfjDd6q+Ebv/HD3ZvQ==',
    };
    assert.equal(grantName(tokenKey), '0f007385b6f9d4b7eeb2748605afe1a9');
    assert.deepEqual(openGrant(JSON.stringify(sealed), tokenKey), {
      loginUrl: 'http://127.0.0.1',
      clientId: 'client',
      refreshToken: 'refresh',
      session: {
        accessToken: 'access',
        instanceUrl: 'http://127.0.0.1',
        orgId: '00D',
        userId: '005',
        issuedAt: 1798761600000,
      },
      renewals: 2,
    });
  });
});
