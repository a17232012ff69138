const assert = require('node:assert/strict');
const { freePorts } = require('../../scripts/free-ports.js');
const { lockedSettings, users } = require('../support/admin-auth.js');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');
const { emptyTab, openEditor } = require('./editor.js');

async function fillOrg(editor, sim, values) {
  await editor.dialog.getByText('API and network').click();
  const { clientId } = sim.oauth;
  await editor.fill({
    ...values,
    loginUrl: sim.url,
    clientId,
    pubsubEndpoint: sim.pubsubEndpoint,
    pubsubPlaintext: true,
  });
  await editor.dialog.getByText('API and network').click();
}

async function testConnection(editor, sim) {
  await editor.click('Test connection');
  for (const line of ['Org: Simulated Org', `User: ${sim.oauth.username}`, 'CometD: answers', 'Pub/Sub API: answers']) {
    await editor.sees(line);
  }
}

/** From an empty canvas to an event in the debug sidebar. `logIn` fills the org's dialog. */
async function receiveFirstEvent(red, editor, sim, logIn) {
  const source = await editor.drag('salesforce-in', 200, 100);
  await editor.wire(source, await editor.drag('debug', 550, 100));
  await editor.open(source);
  await editor.addConfig('org');
  await logIn();
  await editor.done();

  await editor.sees('Platform events');
  await editor.screenshot('salesforce-in-picker');
  await editor.dialog.getByRole('searchbox').fill('account change');
  await editor.dialog.getByRole('searchbox').press('Enter');
  await editor.sees('Record changes on /data/AccountChangeEvent');
  await editor.done();
  await editor.deploy();
  await red.shows(source, 'green');

  await editor.showTab('debug');
  sim.org.create('Account', { Name: 'Café Zürich' });
  await editor.sees('Café Zürich', editor.page.locator('.red-ui-debug-content'));
  return source;
}

describe('from an empty canvas to a live event', function () {
  this.timeout(240_000);

  it('with client credentials', async () => {
    const sim = await startSimulator();
    const red = await startNodeRed({ flow: [emptyTab] });
    const editor = await openEditor(red);
    const source = await receiveFirstEvent(red, editor, sim, async () => {
      await fillOrg(editor, sim, { clientSecret: 'mistyped' });
      await editor.click('Test connection');
      await editor.dialog.locator('.sfb-results .sfb-error', { hasText: /secret/i }).waitFor();
      await editor.fill({ clientSecret: sim.oauth.clientSecret });
      await testConnection(editor, sim);
      await editor.screenshot('salesforce-org');
    });

    // The secret is now only in the runtime, which keeps it for this address.
    await editor.open((await editor.node(source)).org);
    await testConnection(editor, sim);
    await editor.fill({ loginUrl: sim.url.replace('127.0.0.1', 'localhost') });
    await editor.click('Test connection');
    await editor.sees('only to the address that it was saved with');
  });

  it('signing in with the browser, under adminAuth and a custom httpAdminRoot', async () => {
    const sim = await startSimulator({ approveAtOnce: false, rotateRefreshTokens: true });
    const red = await startNodeRed({ flow: [emptyTab], settings: lockedSettings });
    sim.oauth.callbackUrl = `${red.url.replace('127.0.0.1', 'localhost')}/tools/red/salesforce-boomi/sign-in/callback`;
    const editor = await openEditor(red, { user: users.admin });
    const signIn = async (answer) => {
      const [popUp] = await Promise.all([editor.page.waitForEvent('popup'), editor.click('Sign in to Salesforce')]);
      const link = popUp.getByRole('link', { name: answer });
      await link.waitFor();
      // The editor closes the window on the answer, which fails a click that Playwright has not finished with.
      await link.click().catch((error) => assert.match(error.message, /has been closed/));
    };
    const source = await receiveFirstEvent(red, editor, sim, async () => {
      await fillOrg(editor, sim, { auth: 'browser' });
      await editor.click('Copy for Salesforce');
      assert.equal(await editor.clipboard(), sim.oauth.callbackUrl);
      await signIn('Deny');
      await editor.dialog.locator('.sfb-sign-in .sfb-error').waitFor();
      await signIn('Allow');
      await editor.sees(`Signed in to ${sim.url}`);
      await testConnection(editor, sim);
      await editor.screenshot('salesforce-org-browser');
    });

    await editor.showTab('salesforce-boomi');
    await editor.sees('API calls a day', editor.sidebar);
    await editor.open((await editor.node(source)).org);
    await editor.sees(`Signed in as ${sim.oauth.username}`);
    await testConnection(editor, sim);

    const reader = await openEditor(red, { user: users.reader });
    await reader.showTab('salesforce-boomi');
    await reader.sees('subscribed', reader.sidebar);
    assert.equal(await reader.sidebar.getByRole('button', { name: 'Pause' }).count(), 0);
    await reader.open(source);
    await reader.dialog.getByTitle('Browse the org’s channels').click();
    await reader.sees('This needs the right to deploy flows');
  });

  it('on the simulator, with nothing to type and before the first deploy', async () => {
    const red = await startNodeRed({ flow: [emptyTab] });
    // Chosen only now, since Node-RED could have taken one of them for itself.
    const [port, pubsubPort] = (await freePorts([0, 0])).map(String);
    const editor = await openEditor(red);
    const simulator = await editor.drag('event-simulator', 200, 300);
    await editor.open(simulator);
    await editor.fill({ port, pubsubPort });
    await editor.done();
    const [source, out] = [await editor.drag('salesforce-in', 200, 100), await editor.drag('boomi-out', 550, 100)];
    await editor.wire(source, out);
    for (const [id, config, choice] of [
      [source, 'org', '/data/AccountChangeEvent'],
      [out, 'environment', /^orders$/],
    ]) {
      await editor.open(id);
      await editor.addConfig(config);
      await editor.click('Use the simulator');
      await editor.click('Test connection');
      await editor.sees(config === 'org' ? 'Pub/Sub API: answers' : 'did not refuse the token');
      await editor.done();
      await editor.click(choice);
      await editor.done();
    }
    await editor.deploy();
    await red.shows(source, 'green');
    await red.inject(simulator, { action: 'create', topic: 'Account', payload: { Name: 'Acme' } });
    await red.shows(out, 'green', /1 done/);
  });

  it('with an uploaded private key', async () => {
    const sim = await startSimulator();
    const red = await startNodeRed({ flow: [emptyTab] });
    const editor = await openEditor(red);
    await receiveFirstEvent(red, editor, sim, async () => {
      await fillOrg(editor, sim, { auth: 'jwt', username: sim.oauth.username });
      assert.equal(await editor.field('clientSecret').isVisible(), false);
      const [chooser] = await Promise.all([editor.page.waitForEvent('filechooser'), editor.click('Upload')]);
      await chooser.setFiles({ name: 'server.key', mimeType: 'text/plain', buffer: Buffer.from(sim.privateKey) });
      await red.until(() => editor.field('privateKey').inputValue());
      await testConnection(editor, sim);
      await editor.screenshot('salesforce-org-jwt');
    });
  });
});
