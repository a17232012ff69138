import { monitorPath } from '../../node-red/properties/event-monitor.js';
import { addSecret, servedAt } from '../endpoint.js';
import { Form } from '../form.js';
import { textOf } from '../text.js';
import { element, note } from '../widgets.js';

const text = textOf('event-monitor');

export function eventMonitor(node: EditorNode): void {
  const form = new Form(node);
  const address = (path: string, page: string): JQuery =>
    note('plain', text(`address.${page}`, { address: servedAt(`${monitorPath(path)!.slice(1)}${page}`) }));
  form.explain('path', '.sfb-address', (path) =>
    element('div').append(address(path, 'health'), address(path, 'metrics')),
  );
  form.watch(['path'], () => form.part('.sfb-when-served').toggle(form.text('path') !== ''));
  addSecret(form, text);
}
