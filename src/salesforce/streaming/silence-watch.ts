import type { Receiver } from './transport.js';

const looks = 10;

/** Tells, once, when nothing has come for a while although events were wanted all that time. */
export class SilenceWatch {
  private silentLooks = 0;
  private readonly timer: NodeJS.Timeout;

  constructor(receiver: Pick<Receiver, 'room'>, silenceMs: number, onSilence: () => void) {
    this.timer = setInterval(() => {
      this.silentLooks = receiver.room() > 0 ? this.silentLooks + 1 : 0;
      if (this.silentLooks < looks) return;
      this.stop();
      onSilence();
    }, silenceMs / looks);
  }

  heard(): void {
    this.silentLooks = 0;
  }

  stop(): void {
    clearInterval(this.timer);
  }
}
