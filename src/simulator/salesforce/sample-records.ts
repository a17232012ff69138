/** Makes the values of seeded records. */
import { simpleTypes, type Column, type Definition, type Values } from './definition.js';
import { checkedValues, lengthOf } from './values.js';

const placeholder = '{n}';

function isNumber({ type }: Column): boolean {
  return simpleTypes[type].avro === 'int' || simpleTypes[type].avro === 'double';
}

function sampleFor(column: Column, object: string): string {
  if (isNumber(column)) return placeholder;
  if (column.type === 'date') return '2027-01-01';
  if (column.type === 'datetime') return '2027-01-01T00:00:00.000Z';
  if (column.type === 'time') return '00:00:00.000Z';
  if (column.type === 'email') return `record${placeholder}@simulator.example`;
  const longestNumber = 10;
  const stem = object.replace(/__c$/, '').slice(0, Math.max(0, lengthOf(column) - longestNumber));
  return `${stem}${stem && (column.externalId ? '-' : ' ')}${placeholder}`;
}

/**
 * Gives the values of the record with a number. In `given`, `{n}` stands for that number. Names, external ids and
 * required fields that it leaves out are made up. Throws if record number `last` could not be saved.
 */
export function recordMaker(
  definition: Definition,
  given: Record<string, unknown>,
  last: number,
): (n: number) => Values {
  const template = new Map<Column, unknown>();
  for (const column of definition.columns) {
    const isWanted =
      (column.required && column.defaultValue === undefined) || column.externalId || column.name === 'Name';
    if (isWanted && !column.readOnly) template.set(column, sampleFor(column, definition.name));
  }
  for (const name in given) template.set(definition.column(name), given[name]);

  const numbered = [...template].filter(([, value]) => typeof value === 'string' && value.includes(placeholder));
  const constant = [...template].find(
    ([column, value]) => column.unique && value !== null && !numbered.some(([each]) => each === column),
  );
  if (constant) throw new Error(`${constant[0].name} is unique, so its value must contain ${placeholder}.`);
  const varying = (n: number): Values =>
    Object.fromEntries(
      numbered.map(([column, value]) => {
        const text = (value as string).replaceAll(placeholder, String(n));
        return [column.name, isNumber(column) ? Number(text) : text];
      }),
    );
  const fixed = Object.fromEntries([...template].map(([{ name }, value]) => [name, value]));
  const checked = checkedValues(definition, { ...fixed, ...varying(last) });
  return (n) => ({ ...checked, ...varying(n) });
}
