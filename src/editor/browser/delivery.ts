import type { Delivery } from '../../core/browse/api.js';
import { element } from '../widgets.js';
import { badge, labelOf, nodeLink, shortTime, text, timeElement, viewer } from './parts.js';

function pairs(values: [name: string, value: string | JQuery | undefined][]): JQuery {
  const known = values.filter(([, value]) => value !== undefined);
  const items = known.flatMap(([name, value]) => [
    element('dt', '', name),
    typeof value === 'string' ? element('dd', '', value) : element('dd').append(value!),
  ]);
  return element('dl', 'sfb-pairs').append(items);
}

/** What has become of an event in one source or outbox. */
export function deliveryCard(delivery: Delivery, reveal: (canvasId: string) => void): JQuery {
  const { nodeId, outcome, tries, error, holderId, due, changed, errors, receipts, copies } = delivery;
  const isListed = errors.some(({ message }) => message === error);
  const hasFailed = error !== undefined;
  const holder = holderId === undefined || holderId === nodeId ? undefined : nodeLink(holderId, reveal);
  const errorLine = (message: string, ...more: JQuery[]): JQuery =>
    element('li').append(element('span', '', message), element('small').append(more));
  return element('section', 'sfb-delivery').append(
    element('div', 'sfb-row-top').append(
      badge(outcome),
      nodeId === undefined ? element('span', '', labelOf(nodeId)) : nodeLink(nodeId, reveal),
      changed === undefined ? [] : timeElement(changed),
    ),
    outcome === 'done' ? [] : element('p', 'sfb-hint', text(`meaning.${outcome}`)),
    pairs([
      [text(hasFailed ? 'failedAt' : 'heldBy'), holder],
      [text('tries'), tries > 1 || (tries > 0 && hasFailed) ? tries.toLocaleString() : undefined],
      [text('nextTry'), due === undefined ? undefined : shortTime(due)],
    ]),
    element('ul', 'sfb-errors').append(
      hasFailed && !isListed ? errorLine(error) : [],
      errors
        .toReversed()
        .map(({ message, count, time }) =>
          errorLine(
            message,
            element('span', '', count > 1 ? text('times', { number: count.toLocaleString() }) : ''),
            timeElement(time),
          ),
        ),
    ),
    receipts.map(({ nodeId: outputId, receipt }) =>
      element('div', 'sfb-receipt').append(
        pairs([
          [text('publishedBy'), nodeLink(outputId, reveal)],
          ...Object.entries(receipt).map(([name, value]): [string, string] => {
            return [name, typeof value === 'string' ? value : JSON.stringify(value)];
          }),
        ]),
      ),
    ),
    copies.map((copy) =>
      element('details').append(
        element('summary', '', text('copyAt', { node: labelOf(copy.nodeId) })),
        viewer(copy.message),
      ),
    ),
  );
}

/** The ids that Salesforce or Boomi has given the event. */
export function idsOf(message: Record<string, unknown>): JQuery {
  const details = (message.salesforce ?? message.boomi ?? {}) as Record<string, unknown>;
  return pairs(
    ['recordId', 'replayId', 'eventId', 'messageId'].map((name) => {
      const id = details[name];
      return [text(`ids.${name}`), typeof id === 'string' || typeof id === 'number' ? String(id) : undefined];
    }),
  );
}
