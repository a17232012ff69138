/** What a database must provide to hold the journal. The statements are the same for every engine. */

export type Value = string | number | null | undefined;
export type Row = Record<string, unknown>;

/** SQL with a `?` for each value. `NOW_MS` stands for the database's time in epoch milliseconds. */
export class Statement {
  constructor(
    readonly text: string,
    readonly values: readonly Value[] = [],
  ) {}
}

export interface Space {
  /** What the tables take on disk. */
  usedBytes: number;
  /** Infinity where it is not known. */
  freeBytes: number;
}

/** Every rejection is a ConnectionFault. */
export interface Engine {
  /** Where the data is, for messages. It holds no secret. */
  readonly label: string;
  /** Whether other processes use the same data, so that leases must run out. */
  readonly shared: boolean;
  /** False if the data ends with the process. */
  readonly durable: boolean;
  /** Runs one statement by itself. */
  query<R = Row>(statement: Statement): Promise<R[]>;
  /** Runs all statements or none. If `guard` returns no row, none is run and the result is false. */
  transact(statements: readonly Statement[], guard?: Statement): Promise<boolean>;
  space(): Promise<Space>;
  /** Gives the space of deleted rows back, as far as the engine can. */
  compact(): Promise<void>;
  /** Removes the bytes of all that has been deleted or overwritten, as far as the engine can. */
  scrub(): Promise<void>;
  close(): Promise<void>;
}

/** Binds each value, and splices in each Statement. */
export function sql(parts: TemplateStringsArray, ...given: (Value | Statement)[]): Statement {
  let text = parts[0]!;
  const values: Value[] = [];
  given.forEach((item, index) => {
    text += (item instanceof Statement ? item.text : '?') + parts[index + 1]!;
    values.push(...(item instanceof Statement ? item.values : [item]));
  });
  return new Statement(text, values);
}

/** `(a, b, c)`, as for IN. */
export function list(values: readonly Value[]): Statement {
  return new Statement(`(${values.map(() => '?').join()})`, values);
}

/** `(a, b), (c, d)`, as for VALUES. */
export function rows(all: readonly (readonly Value[])[]): Statement {
  return new Statement(all.map((row) => list(row).text).join(), all.flat());
}

/** Runs of at most `size` items, since a statement takes a limited number of values. */
export function chunks<T>(items: readonly T[], size = 200): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

export function toColumn(value: unknown): string | null {
  return value === undefined ? null : JSON.stringify(value);
}
