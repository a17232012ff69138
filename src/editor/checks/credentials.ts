/** The editor has a node's credentials only from the opening of its dialog to the next deploy. Checks need them always. */
import type { Values } from '../../node-red/properties/readers.js';

/** Stands for a value that only the runtime knows. Checks pass over it, as they do over any variable. */
export const unknownValue = '${UNKNOWN}';

/** By node id, as Node-RED gives them to a dialog. Undefined while the answer is awaited. */
const fetched = new Map<string, Values | undefined>();

/** If they have to be fetched, they count as unknown for now, and `askAgain` is called later. */
export function credentialsOf(node: EditorNode, askAgain: () => void): Values {
  const names = Object.keys(node._def.credentials ?? {});
  if (names.length > 0 && !node.credentials && !fetched.has(node.id)) {
    fetched.set(node.id, undefined);
    void $.getJSON(`credentials/${node.type}/${encodeURIComponent(node.id)}`, (stored: Values) => {
      if (fetched.has(node.id)) fetched.set(node.id, stored);
      askAgain();
    });
  }
  const known = node.credentials ?? fetched.get(node.id);
  const valueOf = (name: string): unknown => known?.[name] || (!known || known[`has_${name}`] ? unknownValue : '');
  return Object.fromEntries(names.map((name) => [name, valueOf(name)]));
}

export function forgetCredentials(): void {
  fetched.clear();
}
