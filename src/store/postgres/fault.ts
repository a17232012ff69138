import { ConnectionFault, messageOf } from '../../core/faults.js';

/** Matched against an error's code and message: what someone must change, as opposed to an outage. */
export type Advice = readonly (readonly [RegExp, string])[];

const generalAdvice: Advice = [
  [/^28000 .*client certificate/, "Add sslcert=<path> and sslkey=<path> to the event-store's URL."],
  [
    /^28000 .*pg_hba\.conf/,
    "Let this machine and user in, in the server's pg_hba.conf or list of allowed addresses. " +
      "If it takes only TLS, take sslmode=disable out of the event-store's URL.",
  ],
  [/^28|SASL/, "Check the user and password in the event-store's URL."],
  [/^3D/, "Create the database, or correct its name in the event-store's URL."],
  [/^(42501|3F)/, 'Let the user create tables in its schema, and read and write the salesforce_boomi tables.'],
  [/^25006/, "Point the event-store's URL at the primary server."],
  [/does not support SSL/, "Switch TLS on in the server, or take sslmode out of the event-store's URL."],
  [/^E(NOENT|ACCES|ISDIR) .*(open|read)/, "Correct the path of the certificate or key in the event-store's URL."],
  [
    /^ERR_TLS_CERT_ALTNAME/,
    "Use a host name that the certificate has. With your own CA in sslrootcert, sslmode=verify-ca accepts any of that CA's.",
  ],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/, "Renew the server's certificate, or correct this machine's clock."],
  [
    /^\w*(CERT|UNABLE_TO_VERIFY)/,
    "The server's certificate is from a private CA. Get the CA's certificate from your provider, and add " +
      "sslrootcert=<its path> to the event-store's URL. To encrypt without checking the server, set sslmode=no-verify.",
  ],
];

/** `advice` is tried before the general advice. */
export function databaseFault(error: unknown, url: URL, advice: Advice = []): ConnectionFault {
  const code = String((error as { code?: string } | undefined)?.code);
  const fix = [...advice, ...generalAdvice].find(([pattern]) => pattern.test(`${code} ${messageOf(error)}`))?.[1];
  const problem = `PostgreSQL at ${url.host || 'localhost'} ${fix ? 'cannot be used' : 'is not available'}`;
  return new ConnectionFault(`${problem}: ${messageOf(error) || code}. ${fix ?? ''}`.trim(), {
    code: 'STORE_FAILED',
    pace: fix ? 'slow' : 'soon',
  });
}
