import { types } from 'node:util';

export type Message = Record<string, unknown>;

/** Deeper data is most likely circular. */
const deepestPlainData = 40;
const notPlain = new Error('The value is not plain data.');

/**
 * A deep copy, several times quicker than a general one for the plain data that messages nearly always are. Anything
 * else is left to `copyAny`. Buffers are shared, and so are `req` and `res`, as in Node-RED.
 */
export function copyMessage(message: Message, copyAny: (message: Message) => Message = structuredClone): Message {
  try {
    return copyPlain(message, 0) as Message;
  } catch {
    return copyAny(message);
  }
}

function copyPlain(value: object, depth: number): object {
  if (ArrayBuffer.isView(value)) return value;
  if (depth > deepestPlainData) throw notPlain;
  if (Array.isArray(value)) return value.map((item: unknown) => (isObject(item) ? copyPlain(item, depth + 1) : item));
  if (!isPlain(value)) throw notPlain;
  const copy: Message = {};
  for (const name in value) {
    if (name === '__proto__') throw notPlain;
    const field = (value as Message)[name];
    const isShared = !isObject(field) || (depth === 0 && (name === 'req' || name === 'res'));
    copy[name] = isShared ? field : copyPlain(field, depth + 1);
  }
  return copy;
}

function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

/** A Function node's objects are of another realm, so their prototype is not this one's. */
function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value) as object | null;
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A message as JSON data, to be kept on disk. */
export interface StoredMessage {
  value: Message;
  /** Set if something was left out, so that the message may be of no use without it. */
  partial?: true;
}

const secretHeader = /^((proxy-)?authorization|cookie|x-.*(key|token|secret)|api-?key)$/i;
const tag = '$type';

/** Leaves out `req`, `res`, cookies and authorization headers, and whatever cannot be made again from JSON. */
export function storeMessage(message: Message): StoredMessage {
  const { req, res, cookies, headers, ...rest } = message;
  let partial = Boolean(req ?? res ?? cookies);
  delete rest.responseCookies;
  if (isObject(headers)) {
    const all = Object.entries(headers).filter(([name]) => name.toLowerCase() !== 'set-cookie');
    const harmless = all.filter(([name]) => !secretHeader.test(name));
    partial ||= harmless.length < all.length;
    rest.headers = Object.fromEntries(harmless);
  } else if (headers !== undefined) {
    rest.headers = headers;
  }

  const ancestors = new Set<object>();
  const encode = (value: unknown): unknown => {
    if (typeof value === 'bigint') return { [tag]: 'BigInt', value: String(value) };
    if (typeof value === 'number' && !Number.isFinite(value)) return { [tag]: 'Number', value: String(value) };
    if (typeof value === 'function' || (isObject(value) && (ancestors.has(value) || ancestors.size > 250))) {
      partial = true;
      return undefined;
    }
    if (!isObject(value)) return value;
    ancestors.add(value);
    const encoded = encodeObject(value);
    ancestors.delete(value);
    return encoded;
  };
  const encodeObject = (value: object): unknown => {
    if (Array.isArray(value)) return value.map(encode);
    if (!isPlain(value)) {
      if (types.isUint8Array(value)) return { [tag]: 'Buffer', value: Buffer.from(value).toString('base64') };
      if (types.isDate(value)) return { [tag]: 'Date', value: encode(value.getTime()) };
      if (types.isMap(value) || types.isSet(value)) {
        return { [tag]: types.isMap(value) ? 'Map' : 'Set', value: [...value].map(encode) };
      }
      if (types.isNativeError(value)) return { name: value.name, message: value.message };
      partial = true;
      if ('toJSON' in value && typeof value.toJSON === 'function') return encode((value as Date).toJSON());
      // A socket or a client leads to the whole process, and may hold secrets.
      if ('_events' in value) return undefined;
    }
    const fields = Object.entries(value).map(([name, field]): [string, unknown] => [name, encode(field)]);
    return tag in value ? { [tag]: 'Object', value: fields } : Object.fromEntries(fields);
  };
  const value = encode(rest) as Message;
  return partial ? { value, partial } : { value };
}

const decoders: Record<string, (value: never) => unknown> = {
  BigInt: (digits: string) => BigInt(digits),
  Number: (text: string) => Number(text),
  Buffer: (base64: string) => Buffer.from(base64, 'base64'),
  Date: (time: number) => new Date(time),
  Map: (pairs: [unknown, unknown][]) => new Map(pairs),
  Set: (items: unknown[]) => new Set(items),
  Object: (fields: [string, unknown][]) => Object.fromEntries(fields),
};

export function restoreMessage(stored: Message): Message {
  const decode = (value: unknown): unknown => {
    if (!isObject(value)) return value;
    if (Array.isArray(value)) return value.map(decode);
    const fields: Message = Object.fromEntries(Object.entries(value).map(([name, field]) => [name, decode(field)]));
    return tag in fields ? decoders[fields[tag] as string]?.(fields.value as never) : fields;
  };
  return decode(stored) as Message;
}
