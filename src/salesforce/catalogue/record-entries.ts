/** What the dialogs learn about objects and records. Types only, so that the editor can share them. */

export interface ObjectEntry {
  name: string;
  label: string;
  writable: boolean;
}

export interface FieldEntry {
  /** Such as `Name` or `Owner.Email`. */
  name: string;
  label: string;
  type: string;
  /** The relationship through which it is reached. Empty for the object's own fields. */
  parent: string;
  /** Upserts can name a record by it. */
  isExternalId: boolean;
  filterable: boolean;
  /** A formula, whose changes raise no events. */
  calculated: boolean;
}

export interface Preview {
  total: number;
  rows: Record<string, unknown>[];
}
