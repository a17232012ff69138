const assert = require('node:assert/strict');
const { requestFault, rowFault } = require('../../../dist/salesforce/rest/rest-fault.js');
const { startScriptedOrg } = require('../../support/scripted-org.js');

const kindsByPace = { soon: 'passing', slow: 'setting', quota: 'allocation' };
const kindOf = (fault) => (fault.name === 'ContentFault' ? 'content' : kindsByPace[fault.pace]);
const ofRow = (statusCode, message, rowType) => kindOf(rowFault([{ statusCode, message }], rowType));

const lockInTrigger =
  'Rollup: execution of AfterUpdate caused by: System.DmlException: Update failed. First exception on row 0; ' +
  'first error: UNABLE_TO_LOCK_ROW, unable to obtain exclusive access to this record';

/** Each is a code, or a code and its message. */
const refusals = {
  passing: [
    'INSERT_UPDATE_DELETE_NOT_ALLOWED_DURING_MAINTENANCE',
    'INVALID_READ_ONLY_USER_DML',
    'ORG_IN_MAINTENANCE',
    'UNABLE_TO_LOCK_ROW',
    'RECORD_IN_USE_BY_WORKFLOW',
    'TERRITORY_REALIGN_IN_PROGRESS',
    'TOO_MANY_APEX_REQUESTS',
    'REQUEST_RUNNING_TOO_LONG',
    'QUERY_TIMEOUT',
    'SERVER_UNAVAILABLE',
    'FUNCTIONALITY_TEMPORARILY_UNAVAILABLE',
    'MATCH_SERVICE_UNAVAILABLE_ERROR',
    'PLATFORM_EVENT_PUBLISHING_UNAVAILABLE',
    'PLATFORM_EVENT_PUBLISH_FAILED',
    'ALL_OR_NONE_OPERATION_ROLLED_BACK',
    'UNKNOWN_EXCEPTION',
    ['REQUEST_LIMIT_EXCEEDED', 'ConcurrentPerOrgLongTxn Limit exceeded'],
    ['CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY', lockInTrigger],
    ['CANNOT_EXECUTE_FLOW_TRIGGER', 'The flow failed: Record Currently Unavailable'],
  ],
  allocation: [
    ['REQUEST_LIMIT_EXCEEDED', 'TotalRequests Limit exceeded.'],
    ['LIMIT_EXCEEDED', 'The number of platform event messages published exceeded the hourly limit.'],
    'STORAGE_LIMIT_EXCEEDED',
    'LICENSE_LIMIT_EXCEEDED',
    'SINGLE_EMAIL_LIMIT_EXCEEDED',
    ['CANNOT_EXECUTE_FLOW_TRIGGER', 'This error occurred: STORAGE_LIMIT_EXCEEDED: storage limit exceeded'],
  ],
  setting: [
    'API_DISABLED_FOR_ORG',
    'API_CURRENTLY_DISABLED',
    'INVALID_OPERATION_WITH_EXPIRED_PASSWORD',
    'ORG_LOCKED',
    'INSUFFICIENT_ACCESS',
    'INVALID_TYPE',
    'FUNCTIONALITY_NOT_ENABLED',
    'PACKAGE_LICENSE_REQUIRED',
    'PLATFORM_EVENT_ENCRYPTION_ERROR',
    ['CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY', 'entity type cannot be inserted: Order'],
  ],
  content: [
    'JSON_PARSER_ERROR',
    'INVALID_FIELD',
    'INVALID_TYPE_ON_FIELD_IN_RECORD',
    'INVALID_OR_NULL_FOR_RESTRICTED_PICKLIST',
    'REQUIRED_FIELD_MISSING',
    'DUPLICATE_VALUE',
    'ENTITY_IS_DELETED',
    'MALFORMED_ID',
    'INSUFFICIENT_ACCESS_ON_CROSS_REFERENCE_ENTITY',
    ['LIMIT_EXCEEDED', 'The event message exceeds the 1 MB size limit'],
    ['STRING_TOO_LONG', 'Note: data value too large: UNABLE_TO_LOCK_ROW in a concurrent job'],
    ['FIELD_CUSTOM_VALIDATION_EXCEPTION', 'The amount is over the limit'],
    ['CANNOT_EXECUTE_FLOW_TRIGGER', 'This error occurred: REQUIRED_FIELD_MISSING'],
  ],
};

describe("Salesforce's status codes", () => {
  async function requester() {
    const server = await startScriptedOrg();
    const org = server.connect();
    return (status, errorCode, message = '') => {
      server.onRest = (_request, response) => response.json(status, errorCode ? [{ errorCode, message }] : {});
      return org.request({ path: '/a' }).catch((error) => kindOf(requestFault(error)));
    };
  }

  for (const [kind, list] of Object.entries(refusals)) {
    it(`sorts the same refusals as ${kind} for a request, an event and a record`, async () => {
      const ofRequest = await requester();
      for (const [code, message = ''] of list.map((entry) => [entry].flat())) {
        const kinds = [
          await ofRequest(400, code, message),
          ofRow(code, message, 'event'),
          ofRow(code, message, 'record'),
        ];
        assert.deepEqual(kinds, [kind, kind, kind], code);
      }
    });
  }

  it("takes a record's sharing or trigger for its own fault, and an event's for a missing right", () => {
    for (const code of ['INSUFFICIENT_ACCESS_OR_READONLY', 'CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY', 'NOT_FOUND']) {
      assert.deepEqual([ofRow(code, '', 'record'), ofRow(code, '', 'event')], ['content', 'setting'], code);
    }
  });

  it('blames a row for a code that it does not know, and goes by the status of a request', async () => {
    const ofRequest = await requester();
    assert.equal(ofRow('SOMETHING_NEW', '', 'record'), 'content');
    const statuses = { 400: 'setting', 403: 'setting', 413: 'content', 429: 'passing', 500: 'passing' };
    for (const [status, kind] of Object.entries(statuses)) {
      assert.deepEqual([await ofRequest(+status, 'SOMETHING_NEW'), await ofRequest(+status)], [kind, kind], status);
    }
    assert.equal(await ofRequest(500, 'INVALID_FIELD'), 'passing');
  });

  it("names the field of a row's own fault, whichever error comes first", () => {
    const errors = [{ statusCode: 'UNABLE_TO_LOCK_ROW' }, { statusCode: 'STRING_TOO_LONG', fields: ['Name'] }];
    assert.equal(rowFault(errors, 'record').field, 'Name');
    assert.equal(rowFault([], 'record'), undefined);
  });
});
