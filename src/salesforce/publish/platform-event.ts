import { ConnectionFault, ContentFault } from '../../core/faults.js';
import type { Outcome } from '../../core/output/publisher.js';
import type { Org } from '../org.js';
import { mayNotCarry } from '../streaming/pubsub/errors.js';
import { pubsubUnreachable } from '../streaming/transport.js';
import { Checker } from './checker.js';
import { Definition, noRight, type Row } from './definition.js';
import { PubsubTopic, schemaDiffers } from './over-pubsub.js';
import { publishOverRest } from './over-rest.js';
import type { GivenEvent } from './payload.js';
import type { TransportChoice } from './transport-choice.js';

/** One type of Platform Event: checks each batch, and sends what passes by the chosen transport. */
export class PlatformEvent {
  private readonly checker: Checker<GivenEvent, Row, Definition>;
  private readonly topic: PubsubTopic;
  /** Falls back where Pub/Sub works, but does not carry this event. */
  private readonly ownChoice: TransportChoice;

  constructor(
    private readonly org: Org,
    name: string,
    private readonly choice: TransportChoice,
  ) {
    this.checker = new Checker(org, name, {
      define: (description) => new Definition(description),
      notFound: `Salesforce has no Platform Event ${name}. Check the name (a custom one ends in __e), that the user has Read and Create on it,`,
    });
    this.topic = new PubsubTopic(org);
    this.ownChoice = choice.copy();
  }

  async publish(events: readonly GivenEvent[], signal: AbortSignal): Promise<Outcome[]> {
    const { definition, results } = await this.checker.check(events, signal);
    const rows = results.filter((result): result is Row => !(result instanceof ContentFault));
    const sound = events.filter((_event, index) => !(results[index] instanceof ContentFault));
    const outcomes = rows.length === 0 ? [] : await this.send(definition, rows, sound, signal);
    let next = 0;
    return results.map((result) => (result instanceof ContentFault ? result : outcomes[next++]));
  }

  private async send(
    definition: Definition,
    rows: readonly Row[],
    events: readonly GivenEvent[],
    signal: AbortSignal,
  ): Promise<Outcome[]> {
    const probe = (): Promise<boolean> => this.topic.answers(definition, signal);
    if (this.choice.wantsPubsub(probe) && this.ownChoice.wantsPubsub(probe)) {
      try {
        return await this.topic.publish(definition, rows, events, signal);
      } catch (error) {
        if (!(error instanceof ConnectionFault)) throw error;
        // Either the schema is behind describe, or the field was deleted since describe was read.
        if (error.code === schemaDiffers) this.checker.distrust();
        // Describe has shown that the event exists and that the user may publish it, so a refusal is Pub/Sub's own.
        const choice =
          mayNotCarry(error) || error.code === noRight
            ? this.ownChoice
            : error.code === pubsubUnreachable && this.choice;
        if (!choice || !choice.fallBack(error)) throw error;
      }
    }
    return publishOverRest(this.org, definition, rows, signal);
  }
}
