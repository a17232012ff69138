import type { Phase } from '../../core/source/courier.js';
import type { Sweeper, Watched } from './sweeper.js';
import type { Trip } from './trip.js';

/**
 * The events that travel in one message, as after a Join. It counts the holds itself and passes on only a change of
 * phase, so that splitting the message again costs as much as its parts, and not its parts times its events.
 */
export class Convoy implements Watched {
  readonly trips = new Set<Trip>();
  /** Some event in it has been sent before. */
  hasRepeats = false;
  touchedTurn = 0;
  watched = false;

  private readonly holds: Record<Phase, number> = { working: 0, queued: 0, collecting: 0, lingering: 0 };
  /** The one hold that it has on each of its trips. */
  private phase: Phase | undefined;
  private readonly told = new Set<string>();

  constructor(private readonly sweeper: Sweeper) {
    this.touch();
  }

  get working(): number {
    return this.holds.working;
  }

  add(trip: Trip): void {
    this.trips.add(trip);
    this.hasRepeats ||= trip.isRepeat;
    if (this.phase) trip.count(this.phase, 1);
  }

  /** The trips that have yet to hear of something: all of them the first time, and then none. */
  newTo(news: string): Iterable<Trip> {
    if (this.told.has(news)) return [];
    this.told.add(news);
    return this.trips;
  }

  count(phase: Phase, change: number): void {
    this.holds[phase] += change;
    if (phase === 'working' || (change < 0 && phase !== 'lingering')) this.enter('working');
    this.touch();
  }

  touch(): void {
    if (!this.phase) this.enter('working');
    this.sweeper.touch(this);
  }

  settle(): void {
    this.enter(mostActiveFirst.find((phase) => this.holds[phase] > 0));
  }

  private enter(phase: Phase | undefined): void {
    const before = this.phase;
    if (phase === before) return;
    this.phase = phase;
    for (const trip of this.trips) {
      if (phase) trip.count(phase, 1);
      if (before) trip.count(before, -1);
    }
  }
}

const mostActiveFirst: readonly Phase[] = ['working', 'queued', 'collecting', 'lingering'];
