import type { Fields } from '../../decode/wire-events.js';
import type { Session } from '../../auth/session.js';
import type { Org } from '../../org.js';
import { RestFault } from '../../rest/rest-fault.js';
import { bayeuxFault } from './errors.js';
import { MessageList } from './message-list.js';

/** The HTTP side of one Bayeux session, with the cookies that route it to its server. */
export class LongPolling {
  readonly path: string;
  private readonly cookies = new Map<string, string>();

  constructor(
    private readonly org: Org,
    private readonly session: Session,
    private readonly channel: string,
  ) {
    this.path = `/cometd/${org.settings.apiVersion}`;
  }

  /** Rejects with a ConnectionFault for any status but success. */
  async post(message: string, signal: AbortSignal, timeoutMs?: number): Promise<MessageList> {
    const { instanceUrl: origin, accessToken } = this.session;
    const headers: Record<string, string> = {
      'content-type': 'application/json',
      authorization: `Bearer ${accessToken}`,
    };
    if (this.cookies.size > 0) headers.cookie = [...this.cookies.values()].join('; ');
    const body = `[${message}]`;
    const reply = await this.org.send({ origin, path: this.path, method: 'POST', headers, body, signal, timeoutMs });
    for (const cookie of [reply.headers['set-cookie'] ?? []].flat()) this.keep(cookie);
    const messages = new MessageList(reply.body);
    if (reply.status < 300) return messages;
    const refusal = refusalIn(messages) ?? (reply.status === 401 ? { error: '401::Unauthorized' } : undefined);
    throw refusal ? bayeuxFault(refusal, this.channel, accessToken) : new RestFault(reply, this.path, this.session);
  }

  private keep(cookie: string): void {
    const [pair = ''] = cookie.split(';', 1);
    const [name = '', value] = pair.split('=');
    if (value && !/;\s*max-age=(0|-\d+)\s*(;|$)/i.test(cookie)) this.cookies.set(name.trim(), pair.trim());
    else this.cookies.delete(name.trim());
  }
}

export function isRefusal(reply: Fields): boolean {
  return reply.successful === false || (reply.successful === undefined && typeof reply.error === 'string');
}

/** An HTTP error can hold a Bayeux reply that says more, or a page from any server on the way. */
function refusalIn(messages: MessageList): Fields | undefined {
  try {
    return messages.replies(isRefusal).find((reply) => reply.successful === false);
  } catch {
    return undefined;
  }
}
