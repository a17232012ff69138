const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { preProcessFile } = require('typescript');

const source = path.join(__dirname, '..', '..', 'src');

/** Imports of types count too, since a reader has to follow them. */
function importsOf(file) {
  const { importedFiles } = preProcessFile(fs.readFileSync(path.join(source, file), 'utf8'));
  return importedFiles
    .filter(({ fileName }) => /^\..*\.js$/.test(fileName))
    .map(({ fileName }) => path.join(path.dirname(file), fileName.replace(/\.js$/, '.ts')));
}

describe('the source files', () => {
  it('import each other in no circle', () => {
    const files = fs.readdirSync(source, { recursive: true }).filter((name) => name.endsWith('.ts'));
    const [checked, circles] = [new Set(), []];
    const follow = (file, trail) => {
      if (trail.includes(file)) return void circles.push([...trail.slice(trail.indexOf(file)), file].join(' > '));
      if (checked.has(file)) return;
      for (const next of importsOf(file)) follow(next, [...trail, file]);
      checked.add(file);
    };
    for (const file of files) follow(file, []);
    assert.ok(checked.size > 100);
    assert.deepEqual(circles, []);
  });
});
