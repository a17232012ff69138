const fs = require('node:fs');
const path = require('node:path');
const { FilePositions } = require('../../dist/store/file-positions.js');
const { behavesAsPositionStore } = require('../support/position-store-behaviour.js');
const { temporaryFolder } = require('../support/temporary-folder.js');

describe('the file store, like every position store', () => {
  behavesAsPositionStore(() => {
    const folder = temporaryFolder();
    return {
      open: () => new FilePositions(folder),
      overwrite(format, position) {
        const [file] = fs.readdirSync(folder);
        fs.writeFileSync(path.join(folder, file), `{"format":${format},"position":${position}}`);
      },
    };
  });
});
