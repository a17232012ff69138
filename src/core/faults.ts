/**
 * How soon a failed connection is worth another try. Nothing but `never` ends the tries, because an administrator can
 * mend a missing right or channel at any time, and nobody should have to redeploy then.
 *
 * - `now`: routine, such as a dropped client. It backs off only if it repeats.
 * - `soon`: an outage or throttling. From under a second up to a minute.
 * - `slow`: someone must change a setting, or a limit on clients is reached. About once a minute.
 * - `quota`: an allocation is used up. Minutes.
 * - `never`: carrying on could lose events, such as with a damaged journal.
 */
export type Pace = 'now' | 'soon' | 'slow' | 'quota' | 'never';

export interface ConnectionFaultDetails {
  /** The service's own code where it has one, else ours, in UPPER_SNAKE_CASE. */
  code: string;
  pace: Pace;
  /** The least wait that the service asked for. */
  retryAfterMs?: number;
}

/** The connection's fault, never the event's. The message says what to do, and holds no secret. */
export class ConnectionFault extends Error {
  override readonly name = 'ConnectionFault';
  readonly code: string;
  readonly pace: Pace;
  readonly retryAfterMs: number | undefined;

  constructor(message: string, details: ConnectionFaultDetails) {
    super(message);
    this.code = details.code;
    this.pace = details.pace;
    this.retryAfterMs = details.retryAfterMs;
  }
}

/** A fault in one event's own content: sending it again cannot help. */
export class ContentFault extends Error {
  override readonly name = 'ContentFault';

  constructor(
    message: string,
    readonly code: string,
    readonly field?: string,
  ) {
    super(message);
  }
}

/** A node's setting, or an action's argument, that cannot be used. The message names it and the fix. */
export class SettingError extends Error {
  override readonly name = 'SettingError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** An error that nobody classified counts as an outage, so that it is retried rather than losing anything. */
export function asConnectionFault(error: unknown): ConnectionFault {
  if (error instanceof ConnectionFault) return error;
  if (error instanceof SettingError) return new ConnectionFault(error.message, { code: 'BAD_SETTING', pace: 'slow' });
  return new ConnectionFault(messageOf(error), { code: 'UNEXPECTED', pace: 'soon' });
}
