export interface Fullness {
  room(): number;
  readonly atMostHalfFull: boolean;
}

/** Wakes a feed that waits for room. Waiting for half the window keeps it from resubscribing for every event. */
export class RoomWatch {
  private readonly waiters = new Set<() => void>();
  private patience: NodeJS.Timeout | undefined;

  /** @param patienceMs How long a smaller room is left unused: a Join may keep the window over half full for good. */
  constructor(
    private readonly window: () => Fullness,
    private readonly patienceMs: number,
  ) {}

  wait(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const wake = (): void => {
        signal.removeEventListener('abort', wake);
        this.waiters.delete(wake);
        if (this.waiters.size === 0) this.resetPatience();
        if (signal.aborted) reject(signal.reason as Error);
        else resolve();
      };
      signal.addEventListener('abort', wake);
      this.waiters.add(wake);
      this.check();
    });
  }

  check(outOfPatience = false): void {
    if (this.waiters.size === 0) return;
    const window = this.window();
    if (window.room() === 0) this.resetPatience();
    else if (outOfPatience || window.atMostHalfFull) for (const wake of this.waiters) wake();
    else this.patience ??= setTimeout(() => this.check(true), this.patienceMs);
  }

  private resetPatience(): void {
    clearTimeout(this.patience);
    this.patience = undefined;
  }
}
