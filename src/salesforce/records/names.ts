/** Names of objects and fields, which go into queries and paths as they are. The editor uses this file too. */
import { SettingError } from '../../core/faults.js';

const name = /^[a-z]\w{0,119}$/i;

export function objectName(typed: string): string {
  if (/__e$/i.test(typed)) throw new SettingError(`${typed} is a Platform Event, which has no records.`);
  if (name.test(typed)) return typed;
  throw new SettingError(`"${typed.slice(0, 80)}" is not an object's API name, such as Account or Order__c.`);
}

/** `Name`, or with `throughParents` also `Owner.Email`. */
export function fieldName(typed: string, throughParents: boolean): string {
  if ((throughParents ? typed.split('.') : [typed]).every((part) => name.test(part))) return typed;
  const examples = throughParents ? 'Name or Owner.Email' : 'Name or Amount__c';
  throw new SettingError(`"${typed.slice(0, 80)}" is not a field's API name, such as ${examples}.`);
}

/** The names in a list as it was typed or pasted, each once. */
export function namesIn(list: string): string[] {
  const names = list.split(/[\s,;]+/).filter(Boolean);
  return [...new Map(names.map((each) => [each.toLowerCase(), each])).values()];
}
