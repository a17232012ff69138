import { ConnectionFault } from '../../../core/faults.js';
import { abortable } from '../../../net/abortable.js';
import { Inbox } from '../inbox.js';
import type { Channel } from '../../channel.js';
import type { Org } from '../../org.js';
import type { Receiver, ReplayFrom, Transport } from '../transport.js';
import type { Response } from './bayeux-session.js';
import { tokenRefused } from './errors.js';
import { FieldTypes } from './field-types.js';
import { ResponseBatch } from './raw-batch.js';

/** The next poll leaves while this much is still to be handed over, so that the round trip overlaps the work. */
const pollAheadBytes = 2 * 1024 * 1024;

/** Salesforce's Streaming API. Each subscription has a session of its own, so one channel's trouble stays its own. */
export class CometdTransport implements Transport {
  readonly name = 'cometd';
  private readonly types: FieldTypes;

  constructor(private readonly org: Org) {
    this.types = new FieldTypes(org);
  }

  async subscribe(channel: Channel, from: ReplayFrom, receiver: Receiver, signal: AbortSignal): Promise<void> {
    const { org, types } = this;
    const { BayeuxSession } = await import('./bayeux-session.js');
    await types.catchUp(signal);
    const session = await org.session(signal);
    const bayeux = new BayeuxSession(org, session, channel);
    const inbox = new Inbox(receiver, signal);
    const destination = { channel, receiver, types, signal };
    const take = ({ messages, ending }: Response): void => {
      if (messages.mayHoldEvents) inbox.add(new ResponseBatch(messages, destination));
      if (ending) throw ending;
    };

    const receive = async (): Promise<void> => {
      try {
        await bayeux.handshake(signal);
        const response = await bayeux.subscribe(from, signal);
        if (!response.successful) throw response.ending!;
        receiver.subscribed();
        take(response);
        for (;;) {
          await this.untilMoreIsWanted(inbox, receiver);
          take(await bayeux.poll(inbox.receiving));
          org.accepted(session);
        }
      } finally {
        const lastWords = await bayeux.close();
        // After any other ending a response may be missing, and these events would skip over it.
        if (lastWords && inbox.hasLetGo) inbox.add(new ResponseBatch(lastWords, destination));
      }
    };

    try {
      await inbox.run(receive);
    } catch (error) {
      if (error instanceof ConnectionFault && error.code === tokenRefused) await org.renew(session, signal);
      throw error;
    }
  }

  /** CometD has no flow control but to poll late, and Salesforce drops a client that is too late. */
  private async untilMoreIsWanted(inbox: Inbox, receiver: Receiver): Promise<void> {
    const linger = setTimeout(() => inbox.letGo(), this.org.timings.cometdLingerMs);
    try {
      while (inbox.bytes > pollAheadBytes) {
        await abortable(new Promise<void>((resolve) => (inbox.onProgress = resolve)), inbox.receiving);
      }
      await receiver.ready(inbox.receiving);
    } finally {
      clearTimeout(linger);
    }
  }
}

/** Resolves if the org accepts a CometD session, which is ended at once. Rejects with a ConnectionFault. */
export async function probeCometd(org: Org, signal: AbortSignal): Promise<void> {
  const { BayeuxSession } = await import('./bayeux-session.js');
  const channel = { kind: 'generic', name: 'the Streaming API', subscription: '' } as const;
  const bayeux = new BayeuxSession(org, await org.session(signal), channel);
  try {
    await bayeux.handshake(signal);
  } finally {
    await bayeux.close();
  }
}
