import { randomUUID } from 'node:crypto';
import { ConnectionFault, ContentFault } from '../../core/faults.js';
import type { Outcome } from '../../core/output/publisher.js';
import { tooLarge } from '../../core/output/serialise.js';
import type { Org } from '../org.js';
import { pubsubOf } from '../streaming/pubsub/client.js';
import type { ProducerEvent, PublishResult } from '../streaming/pubsub/proto.js';
import { shownReplayId } from '../streaming/pubsub/replay-id.js';
import { malformedReply } from '../rest/rest-fault.js';
import { judgeRow, paces } from '../rest/status-codes.js';
import { AvroEncoder } from './avro-encoder.js';
import { mayNotPublish, type Definition, type Row } from './definition.js';
import { largestEventBytes, type GivenEvent } from './payload.js';

export const schemaDiffers = 'SCHEMA_DIFFERS';
/** A request over 4 MB fails whole, with an error that looks like an outage. */
export const largestRequestBytes = 3_000_000;
/** An event's id, schema id and protobuf framing. */
const envelopeBytes = 80;

/** Publishes one type of Platform Event over Pub/Sub. */
export class PubsubTopic {
  private encoder: AvroEncoder | undefined;

  constructor(private readonly org: Org) {}

  /** `rows` are the checked forms of `events`. Those that do not fit in the request are left untried. */
  async publish(
    definition: Definition,
    rows: readonly Row[],
    events: readonly GivenEvent[],
    signal: AbortSignal,
  ): Promise<Outcome[]> {
    const encoder = await this.encoderFor(definition, rows, signal);
    // With any other user's id the publish succeeds, but no trigger or flow runs.
    const stamp = { CreatedById: (await this.org.session(signal)).userId, CreatedDate: this.org.now() };
    const outcomes: Outcome[] = [];
    const sent: ProducerEvent[] = [];
    const places: number[] = [];
    let bytes = 0;
    for (let place = 0; place < rows.length; place++) {
      const payload = encoder.encode(rows[place]!, stamp);
      if (payload instanceof ContentFault || payload.length > largestEventBytes) {
        outcomes[place] = payload instanceof ContentFault ? payload : tooLarge(largestEventBytes);
        continue;
      }
      bytes += payload.length + envelopeBytes;
      if (bytes > largestRequestBytes) break;
      sent.push({ id: (events[place]!.id ??= randomUUID()), schemaId: encoder.schemaId, payload });
      places.push(place);
    }
    if (sent.length === 0) return outcomes;

    // Any failure may mean that the schema has changed, so only a success keeps it.
    this.encoder = undefined;
    const { results, schemaId } = await pubsubOf(this.org).publish(topicOf(definition), sent, signal);
    if (results.length !== sent.length) throw malformedReply('Publish');
    const outdated = schemaId !== '' && schemaId !== encoder.schemaId;
    if (!outdated && results.every(({ error }) => !error)) this.encoder = encoder;
    results.forEach((result, index) => {
      outcomes[places[index]!] =
        outdated && result.error ? schemaChanged(definition) : outcomeOf(result, sent[index]!.id);
    });
    return outcomes;
  }

  /** Whether Pub/Sub now answers for this event. Never rejects. */
  answers(definition: Definition, signal: AbortSignal): Promise<boolean> {
    return this.encoderFor(definition, [], signal).then(
      () => true,
      () => false,
    );
  }

  private async encoderFor(definition: Definition, rows: readonly Row[], signal: AbortSignal): Promise<AvroEncoder> {
    if (this.encoder?.definition === definition && !this.encoder.missingField(rows)) return this.encoder;
    const client = pubsubOf(this.org);
    const { canPublish, schemaId } = await client.getTopic(topicOf(definition), signal);
    if (schemaId === '') throw malformedReply('GetTopic');
    if (!canPublish) throw mayNotPublish(definition.name);
    const encoder = await AvroEncoder.of(await client.getSchema(schemaId, signal), definition);
    const missing = encoder.missingField(rows);
    if (missing === undefined) return encoder;
    // Sending without the field would lose its value.
    const message = `The Pub/Sub schema of ${definition.name} does not have the field ${missing} yet.`;
    throw new ConnectionFault(message, { code: schemaDiffers, pace: 'soon' });
  }
}

function topicOf(definition: Definition): string {
  return `/event/${definition.name}`;
}

/** An event that was refused in an old schema has not had a fair try. */
function schemaChanged({ name }: Definition): ConnectionFault {
  return new ConnectionFault(`The schema of ${name} changed while publishing.`, {
    code: 'SCHEMA_CHANGED',
    pace: 'now',
  });
}

/** Pub/Sub gives a refused event only a text, which may start with one of Salesforce's status codes. */
function outcomeOf({ error, replayId }: PublishResult, eventId: string): Outcome {
  if (!error) {
    if (replayId.length === 0) return malformedReply('Publish');
    return { transport: 'pubsub', eventId, replayId: shownReplayId(replayId) };
  }
  const message = `Pub/Sub refused the event: ${error.msg.slice(0, 500)}`;
  if (/\bsize\b|too large|\dMB\b|\d MB\b/i.test(error.msg)) return new ContentFault(message, 'TOO_LARGE');
  const code = /^[A-Z]+(?:_[A-Z]+)+\b/.exec(error.msg)?.[0];
  if (code) {
    const { kind } = judgeRow(code, error.msg, 'event');
    return kind === 'content'
      ? new ContentFault(message, code)
      : new ConnectionFault(message, { code, pace: paces[kind] });
  }
  // Whole words only, since the text may name a field such as Credit_Limit__c.
  if (/\b(limits?|allocations?)\b/i.test(error.msg))
    return new ConnectionFault(message, { code: 'LIMIT_EXCEEDED', pace: 'quota' });
  if (
    /\b(unavailable|internal|try again|retry|timed? ?out|maintenance|read.only|encryption|access|permissions?)\b/i.test(
      error.msg,
    )
  ) {
    return new ConnectionFault(message, { code: 'PUBSUB_UNAVAILABLE', pace: 'soon' });
  }
  return new ContentFault(message, 'PUBLISH_REFUSED');
}
