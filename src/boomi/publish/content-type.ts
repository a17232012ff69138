/** The editor uses this file too, so it uses nothing of Node.js. */
import { ContentFault, SettingError } from '../../core/faults.js';

const shortNames = new Map([
  ['', ''],
  ['auto', ''],
  ['json', 'application/json'],
  ['text', 'text/plain'],
  ['xml', 'text/xml'],
]);

/** A media type, or '' for one chosen by each payload. */
export function parseContentType(typed: string): string {
  const type = shortNames.get(typed.toLowerCase()) ?? typed;
  if (!/^$|^[\w.+-]+\/[\w.+-]+( *;[\x20-\x7e]*)?$/.test(type)) {
    throw new SettingError(`Content type is "${typed}", but must be empty or look like application/json.`);
  }
  if (/charset=(?!"?utf-?8)/i.test(type)) {
    throw new SettingError(`Content type is "${typed}", but messages are always sent as UTF-8.`);
  }
  return type;
}

/** Boomi wants the type to describe the body. `serialised` says that the payload was not text, and is now JSON. */
export function contentTypeOf(body: string, serialised: boolean, setting: string): string {
  const type = setting || guess(body, serialised);
  if (setting && /[/+]json\b/i.test(type) && !serialised && !isJson(body)) {
    throw new ContentFault(`The payload is not JSON, but the content type is ${type}.`, 'WRONG_CONTENT_TYPE');
  }
  if (serialised && /[/+]xml\b/i.test(type)) {
    throw new ContentFault(
      `The payload is not XML text, but the content type is ${type}. Put an XML node before this one.`,
      'WRONG_CONTENT_TYPE',
    );
  }
  // Servers read text without a charset as Latin-1.
  const needsCharset = !/json|charset/i.test(type) && /[\u0080-\uffff]/.test(body);
  return needsCharset ? `${type}; charset=utf-8` : type;
}

function guess(body: string, serialised: boolean): string {
  if (serialised || (/^\s*[[{]/.test(body) && isJson(body))) return 'application/json';
  return /^\s*<[\p{L}?!_]/u.test(body) && body.trimEnd().endsWith('>') ? 'text/xml' : 'text/plain';
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
