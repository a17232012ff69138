const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');

const root = path.join(__dirname, '..', '..');
const filesIn = (folder, ending) =>
  fs
    .readdirSync(path.join(root, folder), { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => path.join(root, folder, name));
const read = (file) => fs.readFileSync(file, 'utf8');
const anchorsOf = (file) =>
  [...read(file).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

describe('the manual', () => {
  it('has no broken link', () => {
    const broken = [];
    for (const page of [path.join(root, 'README.md'), ...filesIn('docs', '.md')]) {
      for (const [, target] of read(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)) {
        const [name, anchor] = target.split('#');
        const file = name ? path.resolve(path.dirname(page), decodeURIComponent(name)) : page;
        if (!fs.existsSync(file) || (anchor && !anchorsOf(file).includes(anchor)))
          broken.push(`${path.basename(page)}: ${target}`);
      }
    }
    assert.deepEqual(broken, []);
  });

  it('leads from the README to every page', () => {
    const readme = read(path.join(root, 'README.md'));
    const pages = filesIn('docs', '.md').map((page) => path.basename(page));
    assert.deepEqual(
      pages.filter((page) => !readme.includes(`(docs/${page}`)),
      [],
    );
  });

  it('names every example in the recipes', () => {
    const recipes = read(path.join(root, 'docs', 'recipes.md'));
    const numbers = filesIn('examples', '.json').map((file) => path.basename(file).slice(0, 2));
    assert.deepEqual(
      numbers.filter((number) => !new RegExp(`(Example |\\(|, )${number}\\b`).test(recipes)),
      [],
    );
  });

  it('troubleshoots only error texts that the nodes have', () => {
    const source = filesIn('src', '.ts').map(read).join('\n');
    const tables = read(path.join(root, 'docs', 'troubleshooting.md')).split('## By error text')[1];
    const firstCells = [...tables.matchAll(/^\| (`.+?`) +\|/gm)].map(([, cell]) => cell).join(' ');
    const texts = [...firstCells.matchAll(/`(.+?)`/g)].map(([, text]) => text.split('… ').at(-1));
    assert.ok(texts.length > 20);
    assert.deepEqual(
      texts.filter((text) => !source.includes(text)),
      [],
    );
  });
});
