/** What the dialogs of the record nodes ask of an org. */
import type { NodeAPI } from 'node-red';
import { listFields, listObjects, recordShape } from '../../salesforce/catalogue/objects.js';
import type { Preview } from '../../salesforce/catalogue/record-entries.js';
import type { Org } from '../../salesforce/org.js';
import { search } from '../../salesforce/read/search.js';
import { objectName } from '../../salesforce/records/names.js';
import { readAll } from '../properties/readers.js';
import { salesforceQueryProperties, salesforceWriteProperties } from '../properties/salesforce-records.js';
import { requiredText } from '../settings.js';
import { type Values, valuesOf, withEnvironment } from './deployed.js';

const previewRows = 10;

const objectIn = ({ object }: Values): string => objectName(requiredText(object, 'The object'));

export const recordAnswers = {
  objects: async (_RED, org, _body, signal) => ({ objects: await listObjects(org, signal) }),

  async fields(_RED, org, body, signal) {
    const options = { withParents: body.withParents === true, fresh: body.fresh === true };
    return { fields: await listFields(org, objectIn(body), options, signal) };
  },

  'record-fields': (_RED, org, body, signal) =>
    recordShape(org, { ...readAll(salesforceWriteProperties, body), object: objectIn(body) }, signal),

  /** `values` has, by its path, each value that a message would bring. */
  async 'try-query'(RED, org, { id, config, values }, signal): Promise<Preview> {
    const settings = readAll(salesforceQueryProperties, withEnvironment(RED, String(id), valuesOf(config)));
    const [result] = await search(org, settings, [(path) => valuesOf(values)[path]], signal);
    const { total, rows } = await result!;
    return { total, rows: rows.slice(0, previewRows) };
  },
} satisfies Record<string, (RED: NodeAPI, org: Org, body: Values, signal: AbortSignal) => Promise<unknown>>;
