/** Whether the Salesforce user can query every record of an object. Only then does "not found" mean "deleted". */
import type { Org } from '../org.js';
import { queryRows, type Row } from '../rest/query.js';
import { Readings } from '../rest/readings.js';
import { unlessRefused } from '../rest/rest-fault.js';
import { soqlText } from '../rest/soql.js';

/** Not even "View All Data" shows other users' files. */
export function isFileObject(object: string): boolean {
  return /^Content(Version|Document|DocumentLink)$/i.test(object);
}

export function rightToSeeAll(object: string): string {
  return isFileObject(object) ? '"Query All Files"' : `"View All" on ${object}`;
}

/** What to tell the user about records that are `hidden`. */
export function hiddenRecordsWarning(object: string): string {
  const right = rightToSeeAll(object);
  return `The Salesforce user cannot query every ${object} record, so some may be missing or incomplete. Give it ${right}.`;
}

/** One for each org: `org.shared(Visibility)`. A right that the org refuses to tell about counts as missing. */
export class Visibility {
  private readonly answers = new Readings<boolean>();
  private readonly closing = new AbortController();

  constructor(private readonly org: Org) {}

  /** Salesforce sends an object's change events only to a user with "View All" on it, so `hasChangeEvents` saves asking. */
  async seesAll(object: string, hasChangeEvents: boolean): Promise<boolean> {
    if (isFileObject(object)) return this.has('QueryAllFiles');
    return hasChangeEvents || (await this.has('ViewAllData')) || this.hasViewAll(object);
  }

  close(): void {
    this.closing.abort();
  }

  private has(permission: string): Promise<boolean> {
    const field = `Permissions${permission}`;
    return this.ask(`SELECT ${field} FROM UserPermissionAccess`, (row) => row[field] === true);
  }

  private async hasViewAll(object: string): Promise<boolean> {
    const { userId } = await this.org.session();
    const soql =
      `SELECT PermissionsViewAllRecords FROM ObjectPermissions WHERE SobjectType = ${soqlText(object)} ` +
      `AND ParentId IN (SELECT PermissionSetId FROM PermissionSetAssignment WHERE AssigneeId = ${soqlText(userId)})`;
    return this.ask(soql, (row) => row.PermissionsViewAllRecords === true);
  }

  private ask(soql: string, grants: (row: Row) => boolean): Promise<boolean> {
    return this.answers.get(soql, this.org.timings.definitionMs, async () => {
      const rows = await unlessRefused(queryRows(this.org, 'query', soql, this.closing.signal));
      return rows?.some(grants) ?? false;
    });
  }
}
