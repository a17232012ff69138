type Cancel = () => void;

/** All that the bundled cometd library sees of a browser. Without a console it logs nothing. */
export const window = {
  setTimeout(work: () => void, delayMs: number): Cancel {
    // The library starts each poll from a timer, and Node's shortest timer would add a millisecond to every one.
    if (delayMs === 0) {
      const immediate = setImmediate(work);
      return () => clearImmediate(immediate);
    }
    const timer = setTimeout(work, delayMs);
    return () => clearTimeout(timer);
  },
  clearTimeout: (cancel: Cancel): void => cancel(),
};
