/** Imports the rows of salesforce_boomi_positions, the PostgreSQL table of format 1. */
import { ConnectionFault } from '../../core/faults.js';
import type { Position } from '../../core/position.js';
import { consumerId } from '../consumers.js';
import { sql } from '../engine.js';
import { format } from '../schema.js';
import type { Migration } from '../store.js';
import { importPosition, isPosition } from './format-1-files.js';

interface PositionRow {
  nodeId: string;
  position: string | null;
  tookFile: boolean;
  adopted: boolean;
  leased: boolean;
}

/**
 * During a rolling upgrade an instance of the first release may still read a source, so this waits for its lease. The
 * new format number in the row then keeps that release from taking the source back.
 */
export const importPositionRows: Migration = async (store, name, options) => {
  const { engine, leases } = store;
  const [table] = await engine.query(sql`SELECT 1 WHERE to_regclass('salesforce_boomi_positions') IS NOT NULL`);
  const ofChannel = sql`owner = ${name.owner} AND channel = ${name.channel} AND format = 1`;
  for (let waiting = table !== undefined; waiting;) {
    const found = await engine.query<PositionRow>(
      sql`SELECT node_id AS "nodeId", position, took_file AS "tookFile", adopted_by IS NOT NULL AS adopted,
        lease_until > now() AS leased FROM salesforce_boomi_positions WHERE ${ofChannel}`,
    );
    waiting = false;
    for (const row of found) {
      const isOwn = row.nodeId === name.nodeId;
      // A deleted node's row is copied for adoption, and left as it is: other flows may share the database.
      if (!isOwn && (row.leased || row.adopted || store.options.nodeExists(row.nodeId))) continue;
      const rowName = { ...name, nodeId: row.nodeId };
      const position = positionIn(row);
      const statements = [
        // A copy that was made for adoption may be out of date by now.
        ...(isOwn ? [sql`UPDATE salesforce_boomi_consumers SET checkpoint = NULL WHERE id = ${consumerId(name)}`] : []),
        ...(position ? importPosition(rowName, position) : []),
        sql`UPDATE salesforce_boomi_consumers SET moved = 1 WHERE id = ${consumerId(rowName)} AND 1 = ${Number(row.tookFile)}`,
      ];
      const takeRow = sql`UPDATE salesforce_boomi_positions SET format = ${format}, lease = NULL WHERE ${ofChannel}
        AND node_id = ${row.nodeId} AND lease_until <= now() AND position IS NOT DISTINCT FROM ${row.position} RETURNING 1`;
      if (!(await engine.transact(statements, isOwn ? takeRow : undefined))) waiting = true;
    }
    if (!waiting) break;
    options.onStandby?.();
    await leases.beforeNextTry(options.signal);
  }
  return undefined;
};

function positionIn({ nodeId, position }: PositionRow): Position | undefined {
  try {
    const parsed: unknown = JSON.parse(position ?? 'null');
    if (position === null || isPosition(parsed)) return (parsed as Position | null) ?? undefined;
  } catch {
    // Not JSON: refused below.
  }
  throw new ConnectionFault(
    `The position of node ${nodeId} in the table salesforce_boomi_positions is damaged. Restore its row, or delete ` +
      'it to start afresh, and deploy.',
    { code: 'POSITION_DAMAGED', pace: 'never' },
  );
}
