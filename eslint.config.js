const js = require('@eslint/js');
const globals = require('globals');
const typescript = require('typescript-eslint');

/** Imports point one way: node-red to the vendors, those to store and net, and all to core. */
function layer(folder, forbidden, typesOnly = []) {
  const patterns = [
    { group: ['node-red', '@node-red/*'], message: 'Only src/node-red and src/editor know about Node-RED.' },
    { regex: `^(\\.\\./)+(${forbidden.join('|')})/`, message: `src/${folder} may not import this layer.` },
    ...typesOnly.map((name) => ({ regex: `^(\\.\\./)+${name}/`, allowTypeImports: true })),
  ];
  return { files: [`src/${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

module.exports = typescript.config(
  { ignores: ['dist', 'resources', '.demo', 'test-output'] },
  js.configs.recommended,
  { files: ['**/*.js'], languageOptions: { sourceType: 'commonjs', globals: globals.node } },
  { files: ['test/**/*.js'], languageOptions: { globals: globals.mocha } },
  {
    files: ['test/browser/**/*.js'],
    languageOptions: { globals: { ...globals.browser, RED: 'readonly', $: 'readonly' } },
  },
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: __dirname } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/consistent-type-imports': ['error', { disallowTypeAnnotations: false }],
    },
  },
  layer('core', ['node-red', 'editor', 'salesforce', 'boomi', 'tables', 'simulator', 'net'], ['store']),
  layer('store', ['node-red', 'editor', 'salesforce', 'boomi', 'tables', 'simulator', 'net']),
  layer('net', ['node-red', 'editor', 'salesforce', 'boomi', 'tables', 'simulator', 'store']),
  layer('salesforce', ['node-red', 'editor', 'boomi', 'tables', 'simulator']),
  layer('boomi', ['node-red', 'editor', 'salesforce', 'tables', 'simulator']),
  layer('tables', ['node-red', 'editor', 'boomi', 'simulator']),
  layer('simulator', ['node-red', 'editor', 'salesforce', 'boomi', 'tables', 'core', 'store', 'net']),
);
