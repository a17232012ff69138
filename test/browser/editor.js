const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { chromium } = require('playwright-core');
const { cleanUp } = require('../support/clean-up.js');

const loopbackOnly = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
];

/** Node-RED 5 throws this from a timer of its own, if a tip is due before tips are switched off. */
const tipError = /^TypeError: .*\(reading 'html'\)\n +at \w+ \(\S+\/red\.min\.js\S+\)$/;

const emptyTab = { id: 'tab', type: 'tab', label: 'Flow 1' };

function chromiumPath() {
  const onPath = process.env.PATH.split(path.delimiter).flatMap((folder) =>
    ['chromium', 'chromium-browser'].map((name) => path.join(folder, name)),
  );
  const found = process.env.CHROMIUM ?? onPath.find((file) => fs.existsSync(file));
  if (!found) throw new Error('Chromium is not on PATH. Install it, or set CHROMIUM to its path.');
  return found;
}

/** The Node-RED editor in a page, driven as a user would. */
class Editor {
  constructor(page, red) {
    this.page = page;
    this.red = red;
  }

  /** The dialog on top. */
  get dialog() {
    return this.page.locator('.red-ui-tray').last();
  }

  get sidebar() {
    return this.page.locator('.sfb-sidebar');
  }

  /** The modal question on top. */
  get question() {
    return this.page.locator('.red-ui-notification', { has: this.page.locator('.sfb-question') }).last();
  }

  clipboard() {
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  field(property) {
    return this.dialog.locator(`#node-input-${property}, #node-config-input-${property}`);
  }

  /** Types, ticks or selects, by the kind of each field. */
  async fill(values) {
    for (const [property, value] of Object.entries(values)) {
      const field = this.field(property);
      const typed = field.locator('xpath=following-sibling::div[1]').locator('.red-ui-typedInput-input');
      if (typeof value === 'boolean') await field.setChecked(value);
      else if ((await field.evaluate((element) => element.tagName)) === 'SELECT') await field.selectOption(value);
      else if (await typed.count()) await typed.fill(value);
      else await field.fill(value);
    }
  }

  click(name, within = this.dialog) {
    return this.press(within.getByRole('button', { name }));
  }

  /** Clicks once nothing can move or redraw the target between the press and the release. */
  async press(target) {
    await target.waitFor();
    await this.settled();
    await target.click();
  }

  /** Waits until the editor has an answer to all that it has asked, and nothing slides. */
  settled() {
    return this.page.waitForFunction(() => $.active === 0 && $(':animated').length === 0);
  }

  sees(text, within = this.dialog) {
    return within.getByText(text).filter({ visible: true }).first().waitFor();
  }

  /** Drags a node from the palette to this point of the canvas, and gives its id. */
  async drag(type, x, y) {
    const { mouse } = this.page;
    await this.page.locator(`.red-ui-palette-node[data-palette-type="${type}"]`).hover();
    const canvas = await this.page.locator('#red-ui-workspace-chart').boundingBox();
    await mouse.down();
    await mouse.move(canvas.x + x, canvas.y + y, { steps: 5 });
    await mouse.up();
    return this.page.evaluate((wanted) => RED.nodes.filterNodes({ type: wanted }).at(-1).id, type);
  }

  async wire(from, to) {
    const { mouse } = this.page;
    await this.page.locator(`[id="${from}"] .red-ui-flow-port-output .red-ui-flow-port`).first().hover();
    await mouse.down();
    await this.page.locator(`[id="${to}"] .red-ui-flow-port-input .red-ui-flow-port`).hover();
    await mouse.up();
  }

  /** Not by a double click, which Node-RED misses when its clicks come in one millisecond or far apart. */
  open(id) {
    const edit = (given) => {
      const node = RED.nodes.node(given);
      if (node._def.category === 'config') RED.editor.editConfig('', node.type, node.id);
      else RED.editor.edit(node);
    };
    return this.#openDialog(() => this.page.evaluate(edit, id));
  }

  addConfig(property) {
    return this.#openDialog(() => this.dialog.locator(`[id$="-btn-${property}-add"]`).click());
  }

  editConfig(property) {
    return this.#openDialog(() => this.dialog.locator(`[id$="-btn-${property}-edit"]`).click());
  }

  done() {
    return this.#changeDialog(() => this.dialog.locator('#node-dialog-ok, #node-config-dialog-ok').click());
  }

  cancel() {
    return this.#changeDialog(() => this.dialog.locator('[id$="dialog-cancel"]').click());
  }

  /** Node-RED answers before it starts the flows, and the editor tidies up some time after the answer. */
  async deploy() {
    await this.red.evaluate((RED) => {
      globalThis.flowsStarted = new Promise((resolve) => RED.events.once('flows:started', () => resolve()));
    });
    const [response] = await Promise.all([
      this.page.waitForResponse((candidate) => candidate.url().endsWith('/flows')),
      this.page.locator('#red-ui-header-button-deploy').click(),
    ]);
    assert.equal(response.status(), 200);
    await this.red.evaluate(() => globalThis.flowsStarted);
    await this.page
      .locator('#red-ui-header-button-deploy > .red-ui-deploy-button-spinner')
      .waitFor({ state: 'hidden' });
  }

  showTab(id) {
    return this.page.evaluate((given) => RED.sidebar.show(given), id);
  }

  /** The nodes as a deploy would send them, without credentials. */
  nodes() {
    return this.page.evaluate(() => RED.nodes.createCompleteNodeSet({ credentials: false }));
  }

  async node(id) {
    return (await this.nodes()).find((node) => node.id === id);
  }

  /** The reasons behind a node's warning triangle. */
  async problems(id) {
    const { valid, validationErrors } = await this.page.evaluate((given) => {
      const node = RED.nodes.node(given);
      return { valid: node.valid, validationErrors: node.validationErrors };
    }, id);
    assert.equal(valid, validationErrors.length === 0);
    return validationErrors.map((reason) => reason.replaceAll('\n', ' '));
  }

  /** Waits until a node has a warning triangle for this reason. */
  marks(id, reason) {
    const isMarked = async () => (await this.problems(id)).some((problem) => reason.test(problem));
    return this.red.until(isMarked, `${id} to be marked with ${reason}`);
  }

  /** The nodes of the open tab that reach out of sight, and those that overlap, with their statuses and buttons. */
  layoutFaults() {
    return this.page.evaluate(() => {
      const chart = document.querySelector('#red-ui-workspace-chart');
      const { left, top } = chart.getBoundingClientRect();
      const nodes = [...chart.querySelectorAll('.red-ui-flow-node-group')].map((node) => ({
        name: node.querySelector('.red-ui-flow-node-label').textContent,
        boxes: [
          ...node.querySelectorAll(
            '.red-ui-flow-node, .red-ui-flow-node-button-background, .red-ui-flow-node-status-label',
          ),
        ]
          .map((part) => part.getBoundingClientRect())
          .filter(({ width }) => width > 0),
      }));
      const isHidden = (box) =>
        box.left < left || box.right > left + chart.clientWidth || box.bottom > top + chart.clientHeight;
      const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      return nodes.flatMap(({ name, boxes }, index) => [
        ...(boxes.some(isHidden) ? [`${name} is cut off`] : []),
        ...nodes
          .slice(0, index)
          .filter((other) => other.boxes.some((a) => boxes.some((b) => meet(a, b))))
          .map((other) => `${name} overlaps ${other.name}`),
      ]);
    });
  }

  /** Kept only when SCREENSHOTS names a folder. */
  async screenshot(name, target = this.dialog) {
    if (process.env.SCREENSHOTS) await target.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
  }

  /** A timer moves the focus into a new dialog, and would take it from a field that is being filled. */
  async #openDialog(act) {
    await this.#changeDialog(act);
    await this.page.waitForFunction(() => document.activeElement.closest('.red-ui-tray') !== null);
  }

  /** Dialogs slide in and out, and only the one on top is in the page. */
  async #changeDialog(act) {
    const before = await this.page.evaluateHandle(() => document.querySelector('.red-ui-tray'));
    await act();
    await this.page.waitForFunction((previous) => {
      const top = document.querySelector('.red-ui-tray');
      if (!top) return !$('#red-ui-editor-shade').is(':visible') && previous;
      return top !== previous && getComputedStyle(top).right === '0px' && top.getAnimations().length === 0;
    }, before);
  }
}

/** Opens the editor in a new browser, which closes with the test. An error or missing text in the page fails the test. */
async function openEditor(red, { user, clock, ...pageOptions } = {}) {
  const browser = await chromium.launch({ executablePath: chromiumPath(), args: loopbackOnly });
  const errors = [];
  cleanUp(async () => {
    await browser.close();
    assert.deepEqual(errors, []);
  });
  const colorScheme = process.env.COLOR_SCHEME ?? 'light';
  const viewport = { width: 1280, height: 720 };
  const permissions = ['clipboard-read'];
  const page = await (
    await browser.newContext({ viewport, colorScheme, locale: 'en-US', permissions, ...pageOptions })
  ).newPage();
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => tipError.test(error.stack) || errors.push(error.stack));
  // Node-RED catches what a node's editor code throws, and logs it.
  page.on(
    'console',
    (line) => /^(onedit|onpalette|Validation error|Definition error)/.test(line.text()) && errors.push(line.text()),
  );
  // Node-RED 5 follows the browser's colour scheme only when told to.
  await page.addInitScript(() => localStorage.setItem('view-dark-theme', 'auto'));
  if (clock) await page.clock.install();
  await page.goto(`${red.url}${red.adminRoot}/`);
  if (user) {
    await page.locator('#node-dialog-login-username').fill(user.username);
    await page.locator('#node-dialog-login-password').fill(user.password);
    await page.locator('#node-dialog-login-submit').click();
  }
  await page.locator('.red-ui-tab.active').first().waitFor({ state: 'attached' });
  await page.locator('#red-ui-loading-progress').waitFor({ state: 'hidden' });
  // These go away on a timer, and would move a question that stands below them.
  await page.addStyleTag({ content: '.red-ui-notification-success { display: none !important }' });
  await page.evaluate(() => RED.actions.invoke('core:toggle-show-tips', false));
  await page.evaluate(() => {
    const translate = window.i18next.t;
    window.i18next.t = (key, ...more) => {
      // Node-RED also looks up each status that the runtime sends.
      if (key.startsWith('@signalbox/') && window.event?.type !== 'message' && !window.i18next.exists(key))
        reportError(new Error(`No text for ${key}`));
      return translate.call(window.i18next, key, ...more);
    };
  });
  return new Editor(page, red);
}

module.exports = { emptyTab, openEditor };
