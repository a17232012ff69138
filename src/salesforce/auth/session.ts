/** One access token, and whose it is. Compare sessions by `accessToken`. */
export interface Session {
  readonly accessToken: string;
  /** An origin, such as `https://acme.my.salesforce.com`. */
  readonly instanceUrl: string;
  readonly orgId: string;
  readonly userId: string;
  /** By this machine's clock, in epoch milliseconds. */
  readonly issuedAt: number;
}

/** Gets a session other than `rejected`. Never called twice at once. */
export type LogIn = (rejected: Session | undefined) => Promise<Session>;

/** What to check when Salesforce refuses a token that it has only just issued. */
export function refusedTokenHint({ accessToken }: Session): string {
  return /^eyJ[^.]*\.[^.]+\.[^.]+$/.test(accessToken)
    ? 'In the app\'s settings, switch off "Issue JSON Web Token (JWT)-based access tokens for named users".'
    : 'Give the app the "api" scope, and switch off "Lock sessions to the IP address from which they originated".';
}
