/** The dialog of one node. */
import { messageOf } from '../core/faults.js';
import { note } from './widgets.js';

/** Stands in a password field for a value that only the runtime holds. */
export const storedMark = '__PWRD__';

export function isVariable(value: string): boolean {
  return /^\s*\$\{[^}]+\}\s*$/.test(value);
}

/** Adds the value to the list if it lacks it, since saving would otherwise overwrite it. */
export function select(list: JQuery, value: string): void {
  if (list.val(value).val() === null) list.append(new Option(value, value)).val(value);
}

function fieldId(node: EditorNode, property: string): string {
  return `#node-${node._def.category === 'config' ? 'config-' : ''}input-${property}`;
}

function read(field: JQuery): unknown {
  return field.is(':checkbox') ? field.prop('checked') : field.val();
}

/** A property as the node's open dialog has it, or else as saved. Validators run in both situations. */
export function currentValue(node: EditorNode, property: string): unknown {
  const form = openForm(node);
  return form ? form.value(property) : node[property];
}

export function openForm(node: EditorNode): Form | undefined {
  const form = $(fieldId(node, 'name')).closest('.sfb-form').data('form') as Form | undefined;
  return form?.node.id === node.id ? form : undefined;
}

/** The first click often changes the layout, and the second must not land on whatever has moved under the pointer. */
function guardDoubleClicks(root: HTMLElement): void {
  let first: EventTarget | null = null;
  const guard = (event: MouseEvent): void => {
    if (event.detail === 1) first = event.target;
    if (event.detail < 2 || (event.target === first && !$(event.target as HTMLElement).closest('button').length))
      return;
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ['mousedown', 'click'] as const) root.addEventListener(type, guard, { capture: true });
}

export class Form {
  private readonly root: JQuery;

  /** Fills in the defaults of missing properties, and wires each `data-show-when="property=value value"`. */
  constructor(readonly node: EditorNode) {
    this.root = $(fieldId(node, 'name')).closest('.sfb-form').data('form', this);
    this.root.each((_index, root) => guardDoubleClicks(root));
    for (const [property, { value, type }] of Object.entries(node._def.defaults)) {
      if (!type) this.showSaved(this.field(property), node[property], value);
    }
    this.part('[data-show-when]').each((_index, row) => {
      const [property = '', values = ''] = (row.dataset.showWhen ?? '').split('=');
      this.watch([property], () => $(row).toggle(values.split(' ').includes(this.text(property))));
    });
  }

  /** Also under another dialog, where it is out of the page. Only closing it makes jQuery drop its data. */
  get isOpen(): boolean {
    return this.root.data('form') !== undefined;
  }

  part(selector: string): JQuery {
    return this.root.find(selector);
  }

  field(property: string): JQuery {
    return this.part(fieldId(this.node, property));
  }

  value(property: string): unknown {
    const field = this.field(property);
    return field.length > 0 ? read(field) : this.node[property];
  }

  text(property: string): string {
    const value = this.field(property).val();
    return typeof value === 'string' && value !== '_ADD_' ? value.trim() : '';
  }

  /** A typed field becomes plain text. */
  set(property: string, value: string | boolean): void {
    const field = this.field(property);
    if (typeof value === 'boolean') field.prop('checked', value).trigger('change');
    else if (field.data('noderedTypedInput')) field.typedInput('type', 'str').typedInput('value', value);
    else field.val(value).trigger('change');
  }

  /** Runs `react` now, and whenever one of the properties really changes. Node-RED also fires idle change events. */
  watch(properties: string[], react: () => unknown): void {
    let seen: string | undefined;
    const check = (): void => {
      const values = JSON.stringify(properties.map((property) => this.value(property)));
      if (values === seen) return;
      seen = values;
      react();
    };
    for (const property of properties) this.field(property).on('input change', check);
    check();
  }

  /** Keeps a note on what a field holds. An error that `describe` throws is shown instead. */
  explain(
    property: string,
    place: string,
    describe: (typed: string) => JQuery | undefined,
    alsoOn: string[] = [],
  ): void {
    this.watch([property, ...alsoOn], () => {
      const typed = this.text(property);
      const shown = this.part(place).empty();
      try {
        if (typed !== '' && !isVariable(typed)) shown.append(describe(typed) ?? []);
      } catch (error) {
        shown.append(note('error', messageOf(error)));
      }
    });
  }

  /** Lets a text field take its value from `msg` or the environment too. The kind is kept in `<property>Type`. */
  typed(property: string, types = ['str', 'msg', 'env']): void {
    const typeField = types.length > 1 ? this.field(`${property}Type`) : undefined;
    this.field(property).typedInput({ default: types[0]!, types, typeField });
    // The widget passes its text on only when it loses the focus.
    const shown = this.field(property).next().find('.red-ui-typedInput-input');
    shown.on('input', () => shown.trigger('change'));
  }

  /** A list or tick box cannot hold `${VAR}` by itself, and saving would then overwrite it. */
  private showSaved(field: JQuery, saved: unknown, fallback: unknown): void {
    if (field.is('select') && field.val() === null) {
      select(field, typeof saved === 'string' && saved !== '' ? saved : String(fallback));
    } else if (field.is(':checkbox') && typeof saved === 'string' && saved !== '') {
      field.attr('type', 'text').val(saved);
    }
  }
}
