const assert = require('node:assert/strict');

/** Queries give these, and change events do not. */
const queryOnly = new Set(['IsDeleted', 'SystemModstamp']);

function filled(record) {
  const isPerson = Boolean(record.LastName);
  const kept = ([name, value]) => value !== null && !queryOnly.has(name) && !(isPerson && name === 'Name');
  return Object.fromEntries(Object.entries(record).filter(kept));
}

/** What a flow holds that only upserts and deletes, by id. */
function replicaOf(messages) {
  const rows = {};
  for (const { payload, salesforce } of messages) {
    if (salesforce.changeType === 'delete') delete rows[salesforce.recordId];
    else rows[salesforce.recordId] = { ...rows[salesforce.recordId], ...payload };
  }
  return rows;
}

/** Waits until the source has no load left, but for those that the org refuses. */
function loadsEnded(rig) {
  return rig.until(async () => ((await rig.stored()).checkpoint.loads ?? []).every(({ deferred }) => deferred));
}

/** Makes one more change, waits until all before it is finished, and compares the replica with the org. */
async function expectEqualReplica(rig, objects = ['Account']) {
  const id = rig.org.create('Account', { Name: 'The last change' });
  await rig.until(() => rig.events.some(({ salesforce }) => salesforce.recordId === id && salesforce.replayId));
  const { replayId } = rig.events.findLast(
    ({ salesforce }) => salesforce.recordId === id && salesforce.replayId,
  ).salesforce;
  await rig.until(async () => Number((await rig.position())?.replayId) >= Number(replayId));
  await loadsEnded(rig);
  await rig.idle();
  const byId = (records) => Object.fromEntries(records.map((record) => [record.Id, filled(record)]));
  const records = objects.flatMap((object) => rig.org.records(object));
  assert.deepEqual(byId(Object.values(replicaOf(rig.events))), byId(records));
}

module.exports = { expectEqualReplica, loadsEnded, replicaOf };
