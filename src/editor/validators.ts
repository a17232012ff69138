/**
 * For single properties of a type that `checks/problems.ts` does not cover. Each gives `true` or a reason. Node-RED
 * shows reasons as HTML, so they never quote what the user typed.
 */
import { currentValue } from './form.js';
import { common } from './text.js';

/** Node-RED passes a reason on only from a function of two parameters. */
type Validator = (this: EditorNode, value: unknown, options: unknown) => true | string;

function validator(reason: string, isValid: (value: string, node: EditorNode) => boolean): Validator {
  // eslint-disable-next-line @typescript-eslint/no-unused-vars
  return function (value, _options) {
    const given = typeof value === 'string' || typeof value === 'number' ? String(value).trim() : '';
    return isValid(given === '_ADD_' ? '' : given, this) || common(`invalid.${reason}`);
  };
}

/** Empty means the default. */
export function wholeNumber(least: number): Validator {
  return validator('number', (value) => value === '' || (Number.isInteger(Number(value)) && Number(value) >= least));
}

/** Needed only while another property has one of these values. */
export function requiredWhen(property: string, ...values: string[]): Validator {
  return validator('required', (value, node) => {
    const other = currentValue(node, property) || node._def.defaults[property]?.value;
    return value !== '' || !values.includes(String(other));
  });
}
