// Loaded into Node-RED. From step number HALT_AT on, no file of format 1 is read or deleted, so that a kill lands there.
const fs = require('node:fs');

let steps = 0;
for (const name of ['readFile', 'rm']) {
  const original = fs.promises[name];
  fs.promises[name] = (file, ...rest) => {
    const isStep = /salesforce-boomi.(positions|spools)/.test(file) && fs.existsSync(file);
    if (!isStep || ++steps < Number(process.env.HALT_AT)) return original(file, ...rest);
    console.log(`Halted at step ${process.env.HALT_AT}.`);
    return new Promise(() => undefined);
  };
}
