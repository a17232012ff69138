/** What the event-simulator node does with a message. */
import type { ListenProcess } from './boomi/listen-process.js';
import { hourMs } from './clock.js';
import { readFault } from './fault-fields.js';
import type { ChangeOptions } from './salesforce/change-capture.js';
import { readDescribe } from './salesforce/from-describe.js';
import { isObject, parseJson } from './server/exchange.js';
import type { Simulator } from './simulator.js';

export interface Command {
  action?: unknown;
  topic?: unknown;
  payload?: unknown;
  properties?: unknown;
  options?: unknown;
}

/** JSON text stands for what it spells, and other text for itself. */
function valueOf({ payload }: Command): unknown {
  if (typeof payload !== 'string' && !Buffer.isBuffer(payload)) return payload;
  const text = payload.toString().trim();
  return /^[[{]/.test(text) ? (parseJson(text) ?? text) : text;
}

function fieldsOf(command: Command): Record<string, unknown> {
  const fields = valueOf(command);
  if (!isObject(fields)) throw new Error('msg.payload must be an object.');
  return fields;
}

function isIdField([name]: [string, unknown]): boolean {
  return name.toLowerCase() === 'id';
}

function changesOf(command: Command): Record<string, unknown> {
  return Object.fromEntries(Object.entries(fieldsOf(command)).filter((field) => !isIdField(field)));
}

function textOf({ payload }: Command): string {
  return typeof payload === 'string' || Buffer.isBuffer(payload) ? payload.toString() : (JSON.stringify(payload) ?? '');
}

function topicOf({ topic }: Command, meaning: string): string {
  if (typeof topic !== 'string' || topic.trim() === '') throw new Error(`msg.topic must name ${meaning}.`);
  return topic.trim();
}

function optionsOf({ options }: Command): ChangeOptions {
  if (!isObject(options)) return {};
  const isSet = (name: string): boolean => options[name] === true;
  return { gap: isSet('gap'), diff: isSet('diff'), silent: isSet('silent'), bulk: isSet('bulk') };
}

const anObject = 'an object, such as Account';
const mostSeeded = 1_000_000;

/** By topic. They belong to the simulator, since a deploy can restart its node without the Inject that began them. */
const listenProcesses = new WeakMap<Simulator, Map<string, ListenProcess>>();

export class Commands {
  private readonly actions: Record<string, (command: Command) => object | void> = {
    create: (command) =>
      void this.simulator.org.create(topicOf(command, anObject), fieldsOf(command), optionsOf(command)),
    update: (command) => this.simulator.org.update(this.idsOf(command), changesOf(command), optionsOf(command)),
    delete: (command) => this.simulator.org.delete(this.idsOf(command), optionsOf(command)),
    undelete: (command) => this.simulator.org.undelete(this.idsOf(command, true), optionsOf(command)),
    define: (command) => {
      const { name, fields, ...options } = readDescribe(fieldsOf(command));
      this.simulator.org.define(name, fields, options);
    },
    seed: (command) => this.seed(command),
    overflow: (command) => this.simulator.org.overflow(topicOf(command, anObject)),
    publish: (command) => this.publish(command),
    listen: (command) => this.listen(command),
    fault: (command) => this.fault(command),
    behave: (command) => this.simulator.behave(fieldsOf(command)),
    advance: ({ payload }) => {
      const hours = Number(payload);
      if (!(hours > 0 && hours <= 10_000)) throw new Error('msg.payload must be a number of hours, up to 10000.');
      this.simulator.org.perform({ deed: 'advance', ms: Math.round(hours * hourMs) });
    },
    ledger: (command) => this.ledger(command),
  };

  /** `webhookRoot` gives the URL under which this Node-RED serves its `boomi-in` webhooks. */
  constructor(
    private readonly simulator: Simulator,
    private readonly webhookRoot: () => string,
  ) {}

  /** Returns the payload of the reply, for an action that has one. */
  run(command: Command): object | void {
    const action = typeof command.action === 'string' ? command.action.trim().toLowerCase() : '';
    if (!Object.hasOwn(this.actions, action)) {
      throw new Error(`msg.action must be one of: ${Object.keys(this.actions).join(', ')}.`);
    }
    return this.actions[action]!(command);
  }

  /** Without an id, the newest record is meant, so that an Inject node is enough. */
  private idsOf(command: Command, isDeleted = false): string[] {
    const payload = valueOf(command);
    const isBare = Array.isArray(payload) || (typeof payload === 'string' && payload !== '');
    const ids = isObject(payload) ? Object.entries(payload).find(isIdField)?.[1] : isBare ? payload : undefined;
    if (ids !== undefined)
      return [ids]
        .flat()
        .map(String)
        .map((id) => id.trim());
    const object = topicOf(command, anObject);
    const id = this.simulator.org.catalogue.table(object).newest(isDeleted);
    if (!id) throw new Error(`The simulated org has no ${isDeleted ? 'deleted ' : ''}${object} yet.`);
    return [id];
  }

  private seed(command: Command): void {
    const payload = valueOf(command);
    const { count: given, ...fields } = isObject(payload) ? payload : { count: payload };
    const count = Number(given);
    if (!Number.isInteger(count) || count < 1 || count > mostSeeded) {
      throw new Error(`msg.payload must be a number of records up to ${mostSeeded}, or fields with that as "count".`);
    }
    this.simulator.org.perform({ deed: 'seed', object: topicOf(command, anObject), count, fields });
  }

  private publish(command: Command): void {
    const { org, boomi } = this.simulator;
    const topic = this.spelt(topicOf(command, 'a channel such as /event/Order__e, or a Boomi topic'));
    if (topic.startsWith('/'))
      return void org.publish(topic, topic.startsWith('/u/') ? textOf(command) : fieldsOf(command));
    const properties = Object.entries(isObject(command.properties) ? command.properties : {});
    boomi.publish(topic, textOf(command), Object.fromEntries(properties.map(([name, value]) => [name, String(value)])));
  }

  /** The org's channel of this name, in any letter case or as a bare `Order__e`; else the name as it is. */
  private spelt(topic: string): string {
    const wanted = (/^\w+__e$/i.test(topic) ? `/event/${topic}` : topic).toLowerCase();
    return this.simulator.org.channels.names().find((name) => name.toLowerCase() === wanted) ?? topic;
  }

  private listen(command: Command): void {
    const topic = topicOf(command, 'a Boomi topic');
    const { path, secret } = fieldsOf(command);
    if (typeof path !== 'string' || typeof secret !== 'string' || !/^[ -~]+$/.test(secret)) {
      throw new Error('msg.payload must hold the path and secret of a boomi-in webhook.');
    }
    const options = {
      topic,
      url: this.webhookRoot() + path.trim().replace(/^\/+/, ''),
      headers: { 'x-webhook-secret': secret },
    };
    const processes = listenProcesses.get(this.simulator) ?? new Map<string, ListenProcess>();
    listenProcesses.set(this.simulator, processes);
    processes.get(topic)?.stop();
    processes.set(topic, this.simulator.boomi.listen({ ...options, subscription: 'listen' }));
  }

  private fault(command: Command): void {
    const payload = valueOf(command);
    if (typeof payload !== 'string') {
      this.simulator.fault(topicOf(command, 'a kind of call, such as boomi.publish'), readFault(payload));
    } else if (payload.toLowerCase() === 'clear') this.simulator.clearFaults();
    else this.simulator.trigger(payload);
  }

  private ledger(command: Command): object {
    const { org, boomi, counters } = this.simulator;
    if (!command.topic) return { ...counters };
    const topic = this.spelt(topicOf(command, 'a channel, object or Boomi topic'));
    if (org.channels.has(topic)) return structuredClone(org.events(topic));
    if (topic.startsWith('/')) throw new Error(`The simulated org has no channel ${topic}.`);
    return boomi.topics.has(topic) ? structuredClone(boomi.messages(topic)) : org.records(topic);
  }
}
