// Runs the nodes in a throw-away Node-RED against the org and topic that the environment names. `--help` lists the settings.
const { createInterface } = require('node:readline/promises');
const { parseArgs } = require('node:util');
const { version } = require('../package.json');
const { NodeRed } = require('../test/support/node-red.js');
const { runChecks } = require('./live-check/checks.js');
const { help, planOf } = require('./live-check/plan.js');
const { runSetUpChecks } = require('./live-check/set-up-checks.js');
const { stepper } = require('./live-check/step.js');

const exitCodes = { passed: 0, failed: 1, notRun: 2 };

async function agreed() {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const answer = await terminal.question('Go on? [y/N] ').finally(() => terminal.close());
  return /^y(es)?$/i.test(answer.trim());
}

async function main() {
  const { values } = parseArgs({ options: { yes: { type: 'boolean' }, help: { type: 'boolean' } } });
  const plan = values.help ? undefined : planOf(process.env);
  if (!plan?.actions.length) {
    console.log(help);
    return values.help ? exitCodes.passed : exitCodes.notRun;
  }
  const print = (text) =>
    console.log(plan.secrets.reduce((shown, secret) => shown.replaceAll(secret, '[secret]'), text));
  print(`This check will:\n${plan.actions.map((action) => `  - ${action}.\n`).join('')}`);
  if (!values.yes && !(await agreed())) {
    print('Nothing was contacted. To go on without being asked: npm run check:live -- --yes');
    return exitCodes.notRun;
  }

  print(`Live check of version ${version} on Node ${process.version}, ${new Date().toISOString()}\n`);
  const counts = { ok: 0, FAILED: 0, skipped: 0 };
  const report = (outcome, step, detail) => {
    if (outcome) counts[outcome]++;
    print(`${outcome.padEnd(8)}${step}${detail ? `: ${detail}` : ''}`);
  };
  // With no editor and no HTTP nodes to serve, other users of this machine cannot reach the credentials through it.
  const settings = { disableEditor: true, adminAuth: { type: 'credentials', users: [] }, httpNodeRoot: false };
  const red = new NodeRed({ flow: plan.flow, timings: null, env: process.env, settings });
  try {
    await runSetUpChecks(plan, stepper(report));
    await red.start();
    await runChecks(red, plan, report);
  } catch (error) {
    counts.FAILED++;
    print(`FAILED  ${error.message}`);
  } finally {
    await red.stop();
    await red.dispose();
  }
  print(`\n${counts.ok} ok, ${counts.FAILED} failed, ${counts.skipped} skipped. ${plan.notChecked ?? ''}`.trimEnd());
  return counts.FAILED > 0 ? exitCodes.failed : exitCodes.passed;
}

main().then(
  (code) => (process.exitCode = code),
  (error) => {
    console.error(error.message);
    process.exitCode = exitCodes.notRun;
  },
);
