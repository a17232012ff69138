const assert = require('node:assert/strict');
const { readdirSync, readFileSync } = require('node:fs');
const path = require('node:path');
const lock = require('../../package-lock.json');
const manifest = require('../../package.json');

const root = path.join(__dirname, '..', '..');
const read = (...parts) => readFileSync(path.join(root, ...parts), 'utf8');
const types = Object.keys(manifest['node-red'].nodes);

describe("the flow library's scorecard", () => {
  it('finds a scoped name, a licence, the keyword and the versions', () => {
    assert.match(manifest.name, /^@/);
    assert.match(read('LICENSE'), new RegExp(manifest.license));
    assert.ok(manifest.keywords.includes('node-red'));
    assert.deepEqual([manifest['node-red'].version, manifest.engines.node], ['>=4.1.0', '>=20.18.1']);
  });

  it('finds no old agent-base', () => {
    const agentBases = Object.entries(lock.packages).filter(([name, { dev }]) => name.endsWith('/agent-base') && !dev);
    assert.deepEqual(
      agentBases.filter(([, { version }]) => parseInt(version) < 6),
      [],
    );
  });

  it('finds each node registered by a literal name, and shown in an example', () => {
    const examples = readdirSync(path.join(root, 'examples')).flatMap((name) => JSON.parse(read('examples', name)));
    for (const type of types) {
      assert.match(read('nodes', `${type}.html`), new RegExp(`RED\\.nodes\\.registerType\\('${type}', \\{`));
      assert.ok(
        examples.some((node) => node.type === type),
        type,
      );
    }
  });
});
