/** Shows a node's problems: as a warning triangle on the canvas, and beside the fields of its dialog. */
import type { Values } from '../../node-red/properties/readers.js';
import type { Form } from '../form.js';
import { note } from '../widgets.js';
import { credentialsOf, forgetCredentials, unknownValue } from './credentials.js';
import { problemsIn, readersByType } from './problems.js';

let recheckTimer: number | undefined;

/** Node-RED puts a reason into the page as HTML in some places, and on one line of the canvas in others. */
function asReason(problem: string): string {
  return problem
    .replaceAll('<', '‹')
    .replaceAll('>', '›')
    .replace(/(.{60,}?) /g, '$1\n');
}

function validate(this: EditorNode): true | string[] {
  const saved = Object.fromEntries(Object.keys(this._def.defaults).map((name) => [name, this[name]]));
  const problems = problemsIn(this, { ...saved, ...credentialsOf(this, recheckSoon) }, recheckSoon);
  return problems.size === 0 || [...problems.values()].map(asReason);
}

/** Node-RED validates only properties, one at a time. So the whole node is checked under one that never has a value. */
export function addTriangle(type: string): void {
  if (type in readersByType) RED.nodes.getType(type).defaults.checks = { validate };
}

/** A node's problems also depend on other nodes, and on answers that come later. */
function recheckSoon(): void {
  clearTimeout(recheckTimer);
  recheckTimer = setTimeout(() => {
    let hasChanged = false;
    const recheck = (node: EditorNode): void => {
      if (!isAffected(node)) return;
      const wasValid = node.valid;
      if (RED.editor.validateNode(node) !== wasValid) hasChanged = true;
    };
    RED.nodes.eachConfig(recheck);
    RED.nodes.eachNode(recheck);
    if (!hasChanged) return;
    RED.view.redraw();
    RED.sidebar.config.refresh();
  });
}

function isAffected(node: EditorNode): boolean {
  const usesChecked = Object.values(node._def.defaults ?? {}).some(({ type = '' }) => type in readersByType);
  return node.type in readersByType || usesChecked;
}

function afterDeploy(): void {
  forgetCredentials();
  recheckSoon();
}

export function watchForProblems(method: 'on' | 'off'): void {
  for (const event of ['nodes:add', 'nodes:change', 'nodes:remove', 'flows:change'])
    RED.events[method](event, recheckSoon);
  RED.events[method]('deploy', afterDeploy);
}

/** An empty field is only outlined, so that a new node's dialog does not open full of errors. */
export function markFields(form: Form): void {
  const { defaults, credentials } = form.node._def;
  const names = Object.keys({ ...defaults, ...credentials }).filter((name) => form.field(name).length > 0);
  const mark = (): void => {
    const values: Values = Object.fromEntries(names.map((name) => [name, form.value(name)]));
    // The PushTopic builder lets an empty channel stand for its topic, and shows its own problems.
    if (form.text('channel') === '' && form.part('#sfb-topic-enabled').is(':checked')) values.channel = unknownValue;
    form.part('.sfb-problem').remove();
    form.part('.sfb-invalid').removeClass('sfb-invalid');
    for (const [name, problem] of problemsIn(form.node, values, () => {})) {
      const row = form.field(name).closest('.form-row').addClass('sfb-invalid');
      if (form.text(name) !== '') row.append(note('error', problem).addClass('sfb-problem'));
      row.closest('details').prop('open', true);
    }
  };
  form.watch(names, mark);
}
