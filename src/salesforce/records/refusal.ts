/** Tells a load that waiting will not mend from an outage, and names the right that it lacks. */
import { SettingError } from '../../core/faults.js';
import { RestFault } from '../rest/rest-fault.js';
import { askedTooMuch } from './query-size.js';
import { rightToSeeAll } from './visibility.js';

/** Salesforce answers as if what a user may not read did not exist. */
const noAccess = /^(?:INSUFFICIENT_ACCESS|INVALID_TYPE|NOT_FOUND)/;

export class Refusal extends Error {
  /** `object` is undefined if the org does not even tell the channel's objects. */
  constructor(
    readonly object: string | undefined,
    cause: Error,
    right: string,
  ) {
    const lacksRight = cause instanceof RestFault && noAccess.test(cause.code);
    super(lacksRight ? `Give the Salesforce user ${right}. ${cause.message}` : cause.message);
  }
}

function isRefusal(error: unknown): error is Error {
  if (error instanceof RestFault) return error.pace === 'slow' || askedTooMuch(error.code);
  return error instanceof SettingError;
}

/** Turns a refusal to read the object into a Refusal. */
export function ofObject<T>(object: string, reading: Promise<T>): Promise<T> {
  return reading.catch((error: unknown) => {
    throw isRefusal(error) ? new Refusal(object, error, `"Read" and ${rightToSeeAll(object)}`) : error;
  });
}

/** The same for a reading of the channel's objects. */
export function ofChannel<T>(isPushTopic: boolean, reading: Promise<T>): Promise<T> {
  const right = isPushTopic ? '"Read" on PushTopic' : '"View Setup and Configuration"';
  return reading.catch((error: unknown) => {
    throw isRefusal(error) ? new Refusal(undefined, error, right) : error;
  });
}

/** Gives a Refusal where it would be thrown. */
export function orRefusal<T>(reading: Promise<T>): Promise<T | Refusal> {
  return reading.catch((error: unknown) => {
    if (error instanceof Refusal) return error;
    throw error;
  });
}
