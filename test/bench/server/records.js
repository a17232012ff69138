/** Updates and lookups of Accounts, one at a time or many. Each record counts as one event. */
const found = JSON.stringify({
  Name: 'Müller & Söhne GmbH',
  Industry: 'Energy',
  LastModifiedDate: '2027-01-02T10:00:00.000+0000',
  Owner: { attributes: { type: 'User', url: '/services/data/v68.0/sobjects/User/005' }, Email: 'sales@acme.example' },
}).slice(1);

/** Undefined for a request of another kind. */
function answerRecords(state, { method, url }, body) {
  const isLookup = url.includes('Owner.Email');
  if (method !== 'PATCH' && !isLookup) return undefined;
  const ids = `${url} ${body}`.match(/001\d{12}AAA/g);
  state.published(ids.length);
  if (!isLookup)
    return url.endsWith('/sobjects') ? `[${ids.map((id) => `{"id":"${id}","success":true,"errors":[]}`)}]` : '';
  const row = (id) =>
    `{"attributes":{"type":"Account","url":"/services/data/v68.0/sobjects/Account/${id}"},"Id":"${id}",${found}`;
  return `{"totalSize":${ids.length},"done":true,"records":[${ids.map(row)}]}`;
}

module.exports = { answerRecords };
