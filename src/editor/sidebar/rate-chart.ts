import { element } from '../widgets.js';

const spanMs = 60_000;
/** The figure beside the chart is a mean, since that of one second jumps about on a quiet channel. */
const meanOfSamples = 10;
/** After a longer gap, as when the sidebar was hidden, it is not known when the events came. */
const longestGapMs = 5000;
const [width, height] = [120, 24];

interface Sample {
  time: number;
  perSecond: number;
}

/** jQuery would write the names of attributes in lower case, which SVG does not accept. */
function svg(tag: string, attributes: Record<string, string> = {}): JQuery<SVGElement> {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return $(made);
}

/** Events a second over the last minute, from a running total. */
export class RateChart {
  private readonly area = svg('polygon');
  private readonly line = svg('polyline');
  readonly element = element('div', 'sfb-chart').append(
    svg('svg', { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: 'none' }).append(this.area, this.line),
  );
  private samples: Sample[] = [];
  private previous: { time: number; total: number } | undefined;

  /** Gives the recent rate, once there are two readings to take it from. */
  add(time: number, total: number): number | undefined {
    const { previous } = this;
    this.previous = { time, total };
    if (!previous || time <= previous.time || time - previous.time > longestGapMs) {
      this.samples = [];
      for (const shape of [this.line, this.area]) shape.attr('points', '');
      return undefined;
    }
    // A redeployed node counts from zero again.
    const gained = total < previous.total ? total : total - previous.total;
    const perSecond = (gained * 1000) / (time - previous.time);
    this.samples = [...this.samples.filter((sample) => sample.time >= time - spanMs), { time, perSecond }];
    this.draw(time);
    const recent = this.samples.slice(-meanOfSamples);
    return recent.reduce((sum, sample) => sum + sample.perSecond, 0) / recent.length;
  }

  private draw(now: number): void {
    const highest = Math.max(1, ...this.samples.map((sample) => sample.perSecond));
    const points = this.samples.map(({ time, perSecond }) => [
      width * (1 - (now - time) / spanMs),
      height - 1 - (perSecond / highest) * (height - 3),
    ]);
    this.line.attr('points', points.join(' '));
    this.area.attr('points', [[points[0]?.[0], height], ...points, [width, height]].join(' '));
  }
}
