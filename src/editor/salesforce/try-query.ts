import { salesforceQueryProperties } from '../../node-red/properties/salesforce-records.js';
import type { Preview } from '../../salesforce/catalogue/record-entries.js';
import { bindsOf } from '../../salesforce/soql/template.js';
import type { Form } from '../form.js';
import { textOf } from '../text.js';
import { button, element, note, showOutcome } from '../widgets.js';
import { askOrg } from './catalogue.js';

const text = textOf('salesforce-query');
const properties = ['mode', 'query', 'object', 'fields', 'keyField', 'key', 'includeDeleted'];

/** The message's values that the node would use, and whether each is a list. Undefined while that cannot be told. */
function neededValues(config: Record<string, unknown>): Map<string, boolean> | undefined {
  try {
    const key = salesforceQueryProperties.key(config);
    const binds = bindsOf(salesforceQueryProperties.query(config));
    return new Map(key ? [[key, false]] : binds.map(({ path, kind }) => [path, kind === 'list']));
  } catch {
    return undefined;
  }
}

function cellsOf(row: object, prefix = ''): [string, string][] {
  return Object.entries(row).flatMap(([name, value]: [string, unknown]): [string, string][] => {
    if (Array.isArray(value)) return [[prefix + name, text('try.children', { number: value.length })]];
    if (typeof value === 'object' && value !== null) return cellsOf(value, `${prefix}${name}.`);
    return [[prefix + name, value === null ? '' : `${value as string}`]];
  });
}

function table({ total, rows }: Preview): JQuery[] {
  if (rows.length === 0) return [note('plain', text('try.nothing'))];
  const cells = rows.map((row) => new Map(cellsOf(row)));
  const all = [...new Set(cells.flatMap((row) => [...row.keys()]))];
  // A missing parent is one empty value, where other rows have its fields.
  const names = all.filter((name) => !all.some((other) => other.startsWith(`${name}.`)));
  const lines = cells.map((row) =>
    element('tr').append(names.map((name) => element('td', '', row.get(name)?.slice(0, 100)))),
  );
  const heading = element('tr').append(names.map((name) => element('th', '', name)));
  return [
    note(
      'good',
      text(total > rows.length ? 'try.some' : 'try.all', { shown: rows.length, total: total.toLocaleString() }),
    ),
    element('div', 'sfb-table sfb-rows').append(element('table').append(heading, lines)),
  ];
}

/** Runs the query as the dialog has it. The user types the values that a message would bring. */
export function addTryQuery(form: Form): void {
  const [fields, results] = [element('div'), element('div', 'sfb-results')];
  const config = (): Record<string, unknown> => Object.fromEntries(properties.map((name) => [name, form.value(name)]));
  const inputs = new Map<string, JQuery>();
  let needed = new Map<string, boolean>();

  const run = async (): Promise<void> => {
    const values = [...needed].map(([path, isList]) => {
      const typed = String(inputs.get(path)!.val());
      return [path, isList ? typed.split(',').filter((each) => each.trim()) : typed || undefined] as const;
    });
    const body = { id: form.node.id, config: config(), values: Object.fromEntries(values) };
    await showOutcome(results, async () => table(await askOrg<Preview>(form, 'try-query', body)));
    results[0]?.scrollIntoView({ block: 'nearest' });
  };
  const start = button('play', text('try.start'), run);
  form.part('.sfb-try').append(fields, start, results);

  form.watch(properties, () => {
    results.empty();
    needed = neededValues(config()) ?? needed;
    for (const input of inputs.values()) input.detach();
    fields.empty();
    for (const [path, isList] of needed) {
      if (!inputs.has(path)) {
        const input = element('input').attr('type', 'text');
        inputs.set(
          path,
          input.on('keydown', (event) => event.key !== 'Enter' || void start.trigger('click')),
        );
      }
      const input = inputs.get(path)!.attr('placeholder', text(isList ? 'try.list' : 'try.value'));
      fields.append(element('label', 'sfb-inline').append(element('span', 'sfb-code', `msg.${path}`), input));
    }
  });
}
