import { ConnectionFault } from '../../core/faults.js';
import type { Position } from '../../core/source/feed.js';
import { isPosition } from '../file-positions.js';
import type { PositionKey } from '../../core/source/position-store.js';
import type { Query } from './database.js';

const format = 1;
const stream = 'owner = $1 AND channel = $2';
const row = `${stream} AND node_id = $3`;

export interface Stored {
  node_id: string;
  format: number;
  position: string | null;
  /** False until a position is saved or forgotten here. */
  used: boolean;
  took_file: boolean;
}
const storedColumns = 'node_id, format, position, saved_at IS NOT NULL AS used, took_file';

/** The statements on one source's row. Leases run by the database's clock, so the machines' clocks need not agree. */
export class PositionRow {
  private readonly key: string[];

  constructor(
    private readonly query: Query,
    { owner, channel, nodeId }: PositionKey,
    private readonly leaseMs: number,
  ) {
    this.key = [owner, channel, nodeId];
  }

  /** Takes the lease if it has run out, or if `instance` itself held it last: it knows that it has stopped reading. */
  async acquire(instance: string, lease: string): Promise<Stored | undefined> {
    const [stored] = await this.query<Stored>(
      `INSERT INTO salesforce_boomi_positions AS p (owner, channel, node_id, format, instance, lease, lease_until)
       VALUES ($1, $2, $3, ${format}, $4, $5, now() + $6 * interval '1 millisecond')
       ON CONFLICT (owner, channel, node_id) DO UPDATE
       SET instance = $4, lease = $5, lease_until = EXCLUDED.lease_until, adopted_by = NULL
       WHERE p.lease_until <= now() OR p.instance = $4
       RETURNING ${storedColumns}`,
      [...this.key, instance, lease, this.leaseMs],
    );
    return stored;
  }

  renew(lease: string): Promise<boolean> {
    return this.whileLeased(lease, `lease_until = now() + $5 * interval '1 millisecond'`, this.leaseMs);
  }

  save(lease: string, position: Position | undefined): Promise<boolean> {
    const json = position === undefined ? null : JSON.stringify(position);
    return this.whileLeased(lease, `position = $5, format = ${format}, saved_at = now()`, json);
  }

  release(lease: string): Promise<boolean> {
    return this.whileLeased(lease, 'lease = NULL, lease_until = $5', '-infinity');
  }

  async read(): Promise<Stored | undefined> {
    return (
      await this.query<Stored>(`SELECT ${storedColumns} FROM salesforce_boomi_positions WHERE ${row}`, this.key)
    )[0];
  }

  /**
   * Moves to a position from a file, once in the row's life. An instance without the file may have started first, from
   * nowhere: its lease is withdrawn, so that it starts again from here.
   */
  async takeFile(position: Position): Promise<boolean> {
    const rows = await this.query(
      `INSERT INTO salesforce_boomi_positions AS p (owner, channel, node_id, format, position, saved_at, took_file)
       VALUES ($1, $2, $3, ${format}, $4, now(), true)
       ON CONFLICT (owner, channel, node_id) DO UPDATE
       SET position = $4, saved_at = now(), took_file = true, lease = NULL
       WHERE NOT p.took_file AND p.format = ${format}
       RETURNING true`,
      [...this.key, JSON.stringify(position)],
    );
    return rows.length > 0;
  }

  async passOverFile(): Promise<undefined> {
    await this.query(`UPDATE salesforce_boomi_positions SET took_file = true WHERE ${row}`, this.key);
  }

  /** The positions that other nodes have left in this stream, and that nobody is reading from. */
  idleNeighbours(): Promise<Stored[]> {
    return this.query<Stored>(
      `SELECT ${storedColumns} FROM salesforce_boomi_positions
       WHERE ${stream} AND node_id <> $3 AND position IS NOT NULL AND adopted_by IS NULL AND lease_until <= now()`,
      this.key,
    );
  }

  /** Copies rather than moves, since that node may live on in other flows that share the database. */
  async adopt(lease: string, orphanId: string): Promise<boolean> {
    const rows = await this.query(
      `WITH orphan AS (
         UPDATE salesforce_boomi_positions SET adopted_by = $3
         WHERE ${stream} AND node_id = $5 AND adopted_by IS NULL
           AND EXISTS (SELECT FROM salesforce_boomi_positions WHERE ${row} AND lease = $4)
         RETURNING position AS left_position
       )
       UPDATE salesforce_boomi_positions SET position = left_position, saved_at = now()
       FROM orphan WHERE ${row} AND lease = $4 RETURNING true`,
      [...this.key, lease, orphanId],
    );
    return rows.length > 0;
  }

  /** The fence: false, with nothing changed, once the lease is another's. */
  private async whileLeased(lease: string, assignments: string, value: unknown): Promise<boolean> {
    const rows = await this.query(
      `UPDATE salesforce_boomi_positions SET ${assignments} WHERE ${row} AND lease = $4 RETURNING true`,
      [...this.key, lease, value],
    );
    return rows.length > 0;
  }
}

export function positionIn(stored: Stored): Position | undefined {
  const refuse = (problem: string): never => {
    const message = `The position of node ${stored.node_id} in the table salesforce_boomi_positions ${problem}`;
    throw new ConnectionFault(message, { code: 'POSITION_DAMAGED', pace: 'never' });
  };
  if (stored.format !== format) refuse('comes from a newer release of this package. Update the package.');
  if (stored.position === null) return undefined;
  try {
    const position = JSON.parse(stored.position) as unknown;
    if (isPosition(position)) return position;
  } catch {
    // Not JSON: refused below.
  }
  return refuse('is damaged. Restore its row, or delete it to start afresh, and deploy.');
}
