const { queryStore } = require('./health.js');
const { useNodeRed } = require('./receiving.js');
const { loadsEnded } = require('./replica.js');

const channel = '/data/OpportunityChangeEvent';
const own = { origin: 'com/salesforce/api/rest/68.0;client=node-red' };

/** Such as `A update Open>Won`, where `?` is an unknown earlier stage and `-` a stage that the message lacks. */
function transitionOf({ payload, salesforce: { previous, changeType, recordId } }, names) {
  const from = 'StageName' in previous ? previous.StageName : '?';
  return `${names.get(recordId)} ${changeType} ${from}>${'StageName' in payload ? payload.StageName : '-'}`;
}

/** Like `useNodeRed`, for a source that watches the stage of Opportunities. `storeNode` may give an `event-store`. */
function useWatching(storeNode = () => undefined) {
  const start = useNodeRed();
  return async (transport = 'pubsub', behaviour = {}, timings = {}) => {
    const rig = await start(transport, behaviour, timings);
    const flow = rig.flow.bind(rig);
    const names = new Map();
    rig.store = await storeNode();
    rig.flow = (properties) => [
      ...flow({ channel, watch: 'StageName', store: rig.store?.id, ...properties }),
      ...(rig.store ? [rig.store] : []),
    ];
    rig.add = (Name, fields, options) => {
      const id = rig.org.create('Opportunity', { Name, StageName: 'Open', ...fields }, options);
      names.set(id, Name);
      return id;
    };
    /** Records from before the source, of which no replay can tell. */
    rig.existing = (...given) => given.map((name) => rig.add(name, {}, { silent: true }));
    rig.stage = (ids, StageName, options) => rig.org.update(ids, { StageName }, options);
    /** Makes one more record, after which nothing earlier can still come. Gives the messages since the last call. */
    rig.drain = async () => {
      const id = rig.add('last');
      await rig.until(() => rig.events.some(({ salesforce }) => salesforce.recordId === id && salesforce.replayId));
      await loadsEnded(rig);
      await rig.idle();
      return rig.events.splice(0).filter(({ salesforce }) => names.get(salesforce.recordId) !== 'last');
    };
    rig.transitions = async () => (await rig.drain()).map((msg) => transitionOf(msg, names));
    rig.memory = async () => (await rig.stored()).checkpoint.watched.memory;
    rig.count = async (table, memory) => {
      const text = `SELECT count(*) AS count FROM salesforce_boomi_${table} WHERE memory = '${memory ?? (await rig.memory())}'`;
      return (await queryStore(rig.red, 'in', text))[0].count;
    };
    /** The queries that have read every record. */
    rig.loads = () =>
      rig.sim
        .calls('rest.query')
        .map(({ url }) => new URL(url, rig.sim.url).searchParams.get('q'))
        .filter((soql) => /FROM Opportunity ORDER/.test(soql));
    return rig;
  };
}

module.exports = { own, useWatching };
