import type { Health } from '../../core/health.js';
import type { Outcome } from '../../core/outcome.js';
import { duration } from '../text.js';
import { element } from '../widgets.js';
import { sidebarText as text } from './sidebar-text.js';

const figures = ['done', 'inFlight', 'lag', 'expires'] as const;
const counts = ['waiting', 'retrying', 'parked', 'unconfirmed'] as const;
/** Shown only once there are any. */
const rareTotals = ['caught', 'skipped', 'rejected'] as const;
const unknown = '–';

type Name = (typeof figures | typeof counts | typeof rareTotals)[number];

/** Writing the same text again would drop the user's selection, just as they copy an error. */
export function setText(target: JQuery, words: string): void {
  if (target.text() !== words) target.text(words);
}

/** A fact without a value is hidden. */
function valuesOf(health: Health, isSource: boolean, now: number): Partial<Record<Name, number | string>> {
  const { total, totals, inFlight, lagMs, positionExpiresAt, connected } = health;
  const left = positionExpiresAt === undefined ? undefined : positionExpiresAt - now;
  return {
    ...health.counts,
    ...(!isSource && { unconfirmed: undefined }),
    ...Object.fromEntries(rareTotals.map((name) => [name, totals?.[name] || undefined])),
    done: total,
    inFlight,
    // Without contact, events may be waiting at the service.
    lag: lagMs === undefined || (lagMs === 0 && connected === false) ? unknown : duration(lagMs),
    expires: left === undefined ? undefined : left > 0 ? duration(left) : text('expired'),
  };
}

/** The figures on a node's card. They are updated in place, so that focus and clicks survive. */
export class Facts {
  readonly element = element('div');
  private readonly values = new Map<Name, JQuery>();

  /** @param open Lists the events that a figure counts. Undefined for a user who may not see events. */
  constructor(
    private readonly isSource: boolean,
    open: ((outcome: Outcome) => void) | undefined,
  ) {
    const fact = (name: Name): JQuery => {
      const outcome = [...counts, 'caught' as const, 'skipped' as const].find((each) => each === name);
      const value = element(open && outcome ? 'button' : 'span');
      if (open && outcome)
        value.attr({ type: 'button', title: text(`list.${outcome}`) }).on('click', () => open(outcome));
      this.values.set(name, value);
      return element('div')
        .attr('data-fact', name)
        .append(element('dt', '', text(name)), element('dd').append(value));
    };
    this.element.append([figures, counts, rareTotals].map((row) => element('dl', 'sfb-facts').append(row.map(fact))));
  }

  update(health: Health, now: number): void {
    const values = valuesOf(health, this.isSource, now);
    for (const [name, target] of this.values) {
      const value = values[name];
      setText(target, value?.toLocaleString() ?? '');
      target
        .closest('div')
        .prop('hidden', value === undefined)
        .toggleClass('sfb-none', value === 0);
    }
    const { lagMs, activeLagMs = lagMs } = health;
    const hint = activeLagMs === lagMs ? text('lagHint') : text('lagOfParked', { lag: duration(activeLagMs!) });
    this.values.get('lag')!.closest('div').attr('title', hint);
  }
}
