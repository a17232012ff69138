/** Warns where what one node writes comes back through a source, which can make a loop. */
import type { Values } from '../../node-red/properties/readers.js';
import { objectOf, parseChannel } from '../../salesforce/channel.js';
import { isEnabled } from '../checks/clashes.js';
import type { Form } from '../form.js';
import { textOf } from '../text.js';
import { note } from '../widgets.js';

const text = textOf('salesforce-write');
const properties = ['org', 'channel', 'ignoreOwn', 'object', 'objectType'];

function echoes(source: Values, writer: Values): boolean {
  const isNamed = (writer.objectType || 'str') === 'str' && typeof writer.object === 'string' && writer.object !== '';
  if (!isNamed || source.org !== writer.org || source.ignoreOwn) return false;
  try {
    const channel = parseChannel(String(source.channel));
    return (
      channel.name === '/data/ChangeEvents' ||
      objectOf(channel)?.toLowerCase() === String(writer.object).trim().toLowerCase()
    );
  } catch {
    return false;
  }
}

/** For the dialog of either node. */
export function addEchoNote(form: Form): void {
  const isSource = form.node.type === 'salesforce-in';
  form.watch(properties, () => {
    const own: Values = Object.fromEntries(properties.map((name) => [name, form.value(name)]));
    const others = RED.nodes.filterNodes({ type: isSource ? 'salesforce-write' : 'salesforce-in' }).filter(isEnabled);
    const other = others.find((node) => (isSource ? echoes(own, node) : echoes(node, own)));
    const words =
      other && text(isSource ? 'echo.source' : 'echo.writer', { name: RED.utils.getNodeLabel(other, other.id) });
    form
      .part('.sfb-echo')
      .empty()
      .append(words ? note('warning', words) : []);
  });
}
