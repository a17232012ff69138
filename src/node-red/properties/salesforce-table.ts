import { SettingError } from '../../core/faults.js';
import { unquoted } from '../../core/pasted.js';
import { choice, text } from '../settings.js';
import { outputProperties } from './common.js';
import type { Readers } from './readers.js';

export const salesforceTableProperties = {
  /** In lower case, as PostgreSQL reads a name that stands in a query without quotes. */
  schema({ schema }) {
    const name = unquoted(text(schema, 'Schema')).toLowerCase() || 'salesforce';
    if (/^(?!pg_)[a-z_][\w-]{0,62}$/.test(name)) return name;
    throw new SettingError(
      `Schema is "${name}", but must be at most 63 letters, digits, _ or -, and start with a letter but not with pg_.`,
    );
  },
  onDelete: ({ onDelete }) => choice(onDelete, 'On delete', ['delete', 'mark']),
  ...outputProperties,
} satisfies Readers;
