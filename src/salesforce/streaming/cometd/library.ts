/** The build replaces this file's output with a bundle of the library: see scripts/bundles/cometd.js. */
export { CometD } from 'cometd';
