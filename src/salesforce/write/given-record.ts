import { types } from 'node:util';
import { fieldsIn, GivenEvent } from '../publish/payload.js';

/** A record as it was given. A parent's external id has a flat name, such as `Account.External_Id__c`. */
export class GivenRecord extends GivenEvent {
  /** `isFromSource` says that Salesforce, not the flow, put fields such as `LastModifiedDate` there. */
  constructor(
    payload: unknown,
    readonly isFromSource: boolean,
  ) {
    super(Object.fromEntries(flatEntries(fieldsIn(payload))));
  }
}

function entriesOf(record: object): [string, unknown][] {
  return Object.entries(record).filter(([name]) => name !== 'attributes');
}

function flatEntries(record: object): [string, unknown][] {
  return entriesOf(record).map(([name, value]) => {
    const isNested = typeof value === 'object' && value !== null && !(Symbol.iterator in value) && !types.isDate(value);
    const [inner, ...more] = isNested ? entriesOf(value) : [];
    return inner && more.length === 0 ? [`${name}.${inner[0]}`, inner[1]] : [name, value];
  });
}
