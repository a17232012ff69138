const assert = require('node:assert/strict');
const { freePorts } = require('../../scripts/free-ports.js');
const { startNodeRed } = require('../support/node-red.js');
const { signIn } = require('../support/org-flows.js');
const { startScriptedOrg } = require('../support/scripted-org.js');
const { startSimulator } = require('../support/simulator.js');
const { openEditor } = require('./editor.js');
const { probe, source } = require('./org-flow.js');

async function startServerOfNothing() {
  const server = await startScriptedOrg();
  server.onRest = (_request, response) => response.writeHead(404).end('<html>Not found</html>');
  return server;
}

async function fails(editor, reason) {
  await editor.click('Test connection');
  await editor.dialog.locator('.sfb-results .sfb-error', { hasText: reason }).waitFor();
  assert.equal(await editor.dialog.locator('.sfb-results .sfb-good').count(), 0);
}

describe('the green ticks of config dialogs', function () {
  this.timeout(240_000);

  it('are not given to a wrong consumer secret or a revoked sign-in, and a test costs no event', async () => {
    const sim = await startSimulator({ rotateRefreshTokens: true });
    const red = await startNodeRed();
    await red.deploy([await signIn(red, sim), source({ channel: '/u/alerts' }), probe]);
    await red.shows('in', 'green');
    const editor = await openEditor(red);
    await editor.open('org');
    await editor.sees(`Signed in as ${sim.oauth.username}`);
    await editor.click('Test connection');
    await editor.sees('CometD: answers');
    sim.org.publish('/u/alerts', 'hello');
    assert.equal((await red.received('probe', 1))[0].payload, 'hello');
    await editor.fill({ clientSecret: 'mistyped' });
    await fails(editor, /consumer secret/);
    await editor.cancel();

    sim.trigger('revokeRefreshTokens');
    await editor.open('org');
    await editor.sees(/The saved sign-in does not work.*expired access\/refresh token/);
    await editor.screenshot('salesforce-org-revoked');
    assert.equal(await editor.dialog.locator('.sfb-good').count(), 0);
  });

  it('are not given to a server that is not Boomi, nor is a firewall blamed on this machine', async () => {
    const [sim, nothing] = [await startSimulator(), await startServerOfNothing()];
    const editor = await openEditor(await startNodeRed({ flow: [sim.boomiNode()] }));
    const [idlePort] = await freePorts([0]);
    await editor.open('boomi');
    for (const [origin, reason] of [
      [nothing.url, /does not ask for a token/],
      [`http://127.0.0.1:${idlePort}`, /Nothing on this machine listens there/],
      [`http://${sim.pubsubEndpoint}`, /does not answer in HTTP/],
      [sim.url.replace('http', 'https'), /does not use TLS/],
    ]) {
      await editor.fill({ url: sim.boomi.topicUrl().replace(sim.url, origin), token: sim.boomi.token });
      await fails(editor, reason);
    }
  });
});

describe('a browser sign-in that cannot work', function () {
  this.timeout(240_000);

  it('says at once what is wrong, and stops spinning when its window is closed', async () => {
    const [sim, nothing] = [await startSimulator({ approveAtOnce: false }), await startServerOfNothing()];
    const editor = await openEditor(await startNodeRed({ flow: [sim.orgNode({ auth: 'browser' })] }));
    const signInWith = async (values) => {
      await editor.fill({ loginUrl: sim.url, clientId: sim.oauth.clientId, clientSecret: '', ...values });
      return (await Promise.all([editor.page.waitForEvent('popup'), editor.click('Sign in to Salesforce')]))[0];
    };
    await editor.open('org');
    for (const [values, advice] of [
      [{ clientId: 'mistyped' }, /Copy the app's consumer key again/],
      [{ loginUrl: nothing.url }, /There is no Salesforce login at/],
      [{ callbackUrl: 'http://elsewhere.example/back' }, /add the callback URL/],
    ]) {
      const popUp = await signInWith(values);
      await editor.sees(advice);
      await editor.red.until(() => popUp.isClosed());
    }
    const popUp = await signInWith({ callbackUrl: '' });
    await popUp.getByRole('link', { name: 'Allow' }).waitFor();
    await popUp.close();
    await editor.sees('If you closed it or it shows an error');
    await editor.screenshot('salesforce-org-closed');
    assert.equal(await editor.dialog.locator('.fa-spin').count(), 0);
  });
});
