// Feeds the event decoders directly, with events encoded by avsc and JSON as Salesforce would send them.
const avro = require('avsc');
const { parseChannel } = require('../../dist/salesforce/channel.js');
const { avroDecoderOf } = require('../../dist/salesforce/decode/from-avro.js');
const { parseExactly } = require('../../dist/core/exact-json.js');
const { decodeJson } = require('../../dist/salesforce/decode/from-json.js');
const { layoutOf } = require('../../dist/salesforce/decode/layout.js');

const exactLong = avro.types.LongType.__with({
  fromBuffer: (bytes) => bytes.readBigInt64LE(),
  toBuffer(value) {
    const bytes = Buffer.alloc(8);
    bytes.writeBigInt64LE(BigInt(value));
    return bytes;
  },
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value) => typeof value === 'bigint' || Number.isInteger(value),
  compare: (a, b) => Number(a > b) - Number(a < b),
});

/** Encodes plain values. A BigInt gives an exact long, and a missing field is null. */
function encoderOf(schema) {
  const typeHook = (part) => (part === 'long' ? exactLong : undefined);
  const wrapped = avro.Type.forSchema(schema, { typeHook, wrapUnions: true });
  const wrap = (type, value) => {
    if (type.typeName === 'record')
      return Object.fromEntries(type.fields.map((f) => [f.name, wrap(f.type, value[f.name])]));
    if (!type.types) return value;
    if (value === undefined || value === null) return null;
    const branch = type.types.find((each) =>
      typeof value === 'object'
        ? each.typeName === (Array.isArray(value) ? 'array' : 'record')
        : each.typeName !== 'null',
    );
    return { [branch.branchName]: wrap(branch, value) };
  };
  return (record) => wrapped.toBuffer(wrap(wrapped, record));
}

const envelopeOf = (channel) => ({
  channel: parseChannel(channel),
  replayId: { token: '7', shown: '7' },
  eventId: 'event-1',
  bytes: 1,
});

/** A function from Avro bytes, or from plain values, to an event. */
function pubsubDecoder(channel, schema) {
  const decode = avroDecoderOf(schema);
  const encode = encoderOf(schema);
  return (record) => decode(envelopeOf(channel), Buffer.isBuffer(record) ? record : encode(record));
}

/** A function from a Bayeux message's `data` to an event. A BigInt is written as a bare JSON number. */
function cometdDecoder(channel, schema) {
  const types = new Map(schema ? layoutOf(schema).fields.map((field) => [field.name, field]) : []);
  return (data) => {
    const marked = JSON.stringify({ event: {}, ...data }, (_, value) =>
      typeof value === 'bigint' ? `\0${value}` : value,
    );
    const json = marked.replace(/"commitNumber":"\\u0000(\d+)"/, '"commitNumber":$1');
    return decodeJson(envelopeOf(channel), parseExactly(json), (field) => types.get(field));
  };
}

const nullable = (name, type, kind) => ({
  name,
  type: ['null', ...[type].flat()],
  doc: kind && `Data:${kind}`,
  default: null,
});
const record = (name, fields) => ({ type: 'record', name, fields });
const texts = { type: 'array', items: 'string' };
const changeTypes = 'CREATE UPDATE DELETE UNDELETE GAP_CREATE GAP_UPDATE GAP_DELETE GAP_UNDELETE GAP_OVERFLOW SNAPSHOT';

function changeSchema(name, fields) {
  const header = {
    entityName: 'string',
    recordIds: texts,
    changeType: { type: 'enum', name: 'ChangeType', symbols: changeTypes.split(' ') },
    changeOrigin: 'string',
    transactionKey: 'string',
    sequenceNumber: 'int',
    commitTimestamp: 'long',
    commitNumber: 'long',
    commitUser: 'string',
    nulledFields: texts,
    diffFields: texts,
    changedFields: texts,
  };
  const type = record(
    'ChangeEventHeader',
    Object.entries(header).map(([name, type]) => ({ name, type })),
  );
  return record(name, [{ name: 'ChangeEventHeader', type }, ...fields]);
}

const changeHeader = (overrides) => ({
  entityName: 'Account',
  recordIds: ['001xx0000000001AAA'],
  changeType: 'UPDATE',
  changeOrigin: '',
  transactionKey: 'key',
  sequenceNumber: 1,
  commitTimestamp: 1798884000000,
  commitNumber: 1794437524557225998n,
  commitUser: '005xx0000000001AAA',
  nulledFields: [],
  diffFields: [],
  changedFields: [],
  ...overrides,
});

module.exports = { changeHeader, changeSchema, cometdDecoder, encoderOf, nullable, pubsubDecoder, record };
