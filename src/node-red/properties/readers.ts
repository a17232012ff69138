/**
 * Each node type has one table of readers, which the runtime uses to start a node and the editor to mark one that would
 * not start. So the files in this folder do no I/O and import nothing from Node.js.
 */
import { messageOf } from '../../core/faults.js';
import { UnsetVariable } from '../settings.js';

/** A node's properties and credentials. */
export type Values = Record<string, unknown>;

/** By property or credential. Each gives the value to use or throws a SettingError, and may call those before it. */
export type Readers = Record<string, (values: Values) => unknown>;

export type Settings<Table extends Readers> = { [Name in keyof Table]: ReturnType<Table[Name]> };

/** Throws the first SettingError. */
export function readAll<Table extends Readers>(readers: Table, values: Values): Settings<Table> {
  return Object.fromEntries(Object.entries(readers).map(([name, read]) => [name, read(values)])) as Settings<Table>;
}

/** What is wrong, by property, as far as that can be told while environment variables are unknown. */
export function problemsOf(readers: Readers, values: Values): Map<string, string> {
  const problems = new Map<string, string>();
  for (const [name, read] of Object.entries(readers)) {
    try {
      read(values);
    } catch (error) {
      // The same message again comes from a property that this one depends on.
      const isKnown = [...problems.values()].includes(messageOf(error));
      if (!isKnown && !(error instanceof UnsetVariable)) problems.set(name, messageOf(error));
    }
  }
  return problems;
}
