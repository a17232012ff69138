/**
 * Reads a node's saved properties and credentials. A missing one takes its default; a bad one is a SettingError. The
 * editor uses this file too, so it imports nothing from Node.js or Node-RED.
 */
import { SettingError } from '../core/faults.js';

interface NodeAPI {
  nodes: { getNode(id: string): unknown };
}

/** No fault in the editor, which does not know the variables. */
export class UnsetVariable extends SettingError {}

/** Trimmed text, or '' when absent. Node-RED leaves an unset `${VAR}` as it is, which must not pass for a value. */
export function text(value: unknown, label: string): string {
  const given = typeof value === 'string' || typeof value === 'number' ? String(value).trim() : '';
  const variable = /^\$\{([^}]+)\}$/.exec(given)?.[1];
  if (variable !== undefined)
    throw new UnsetVariable(`${label} uses the environment variable ${variable}, which is not set.`);
  return given;
}

export function requiredText(value: unknown, label: string): string {
  const given = text(value, label);
  if (given === '') throw new SettingError(`${label} is empty. Fill it in and deploy.`);
  return given;
}

/** The first option is the default. */
export function choice<const T extends readonly [string, ...string[]]>(
  value: unknown,
  label: string,
  options: T,
): T[number] {
  const given = text(value, label);
  if (given === '') return options[0];
  const match = options.find((option) => option.toLowerCase() === given.toLowerCase());
  if (match === undefined) throw new SettingError(`${label} is "${given}", but must be one of: ${options.join(', ')}.`);
  return match;
}

export function wholeNumber(
  value: unknown,
  label: string,
  range: { default: number; min: number; max: number },
): number {
  const given = text(value, label);
  if (given === '') return range.default;
  const number = Number(given);
  if (!Number.isInteger(number) || number < range.min || number > range.max) {
    throw new SettingError(`${label} is "${given}", but must be a whole number from ${range.min} to ${range.max}.`);
  }
  return number;
}

export function flag(value: unknown, label: string): boolean {
  return typeof value === 'boolean' ? value : choice(value, label, ['false', 'true']) === 'true';
}

/** The config node that a property names, or undefined when none is selected. */
export function configNode<T>(RED: NodeAPI, id: unknown, type: string): T | undefined {
  const given = text(id, `The ${type} setting`);
  if (given === '' || given === '_ADD_') return undefined;
  const node = RED.nodes.getNode(given) as { type: string } | null;
  if (node?.type !== type) throw new SettingError(`The selected ${type} config node is missing or disabled.`);
  return node as T;
}

export function requiredConfigNode<T>(RED: NodeAPI, id: unknown, type: string): T {
  const node = configNode<T>(RED, id, type);
  if (node === undefined) throw new SettingError(`No ${type} config node is selected. Select one and deploy.`);
  return node;
}
