import { createHash } from 'node:crypto';
import { idsInside, isSubflowPort, labelOf, settingOf, type NodeConfig, type Runtime } from '../compat.js';

/** These only carry messages. */
const plumbing = new Set(['junction', 'link in', 'link out']);
/** A response that reaches one of these, directly or through the second kind, is looked at by the flow. */
const judges = new Set(['switch', 'function', 'event-ack']);
const leadsToJudges = new Set(['json', 'change', ...plumbing]);
/** What a node's config holds for the editor alone, and its wires. */
const cosmetic = new Set(['x', 'y', 'z', 'g', 'l', 'name', 'info', 'icon', 'inputLabels', 'outputLabels', 'wires']);

/** The flows as they last started. It stays the same while a deploy stops nodes. */
export class Wiring {
  private readonly configs = new Map<string, NodeConfig>();
  private readonly wires = new Map<string, string[][]>();
  private readonly subflowPorts = new Set<string>();
  private readonly answers = new Map<string, unknown>();

  constructor(runtime: Runtime) {
    runtime.nodes.eachNode((config) => this.configs.set(config.id, config));
    const ids = new Set([...this.configs.values()].filter(({ wires }) => wires).map(({ id }) => id));
    for (const id of ids) {
      const node = runtime.nodes.getNode(id);
      if (!node?.wires) continue;
      // A subflow that is installed as a module has no configs.
      if (!this.configOf(id)) this.configs.set(id, { id, type: node.type, scope: settingOf(node, 'scope') });
      const isLive = (next: string | null): next is string =>
        next !== null && (this.isEnabled(next) || !!runtime.nodes.getNode(next));
      const wires = node.wires.map((port) => port.filter(isLive));
      this.wires.set(id, wires);
      if (isSubflowPort(node)) this.subflowPorts.add(id);
      for (const next of [...wires.flat(), ...idsInside(node)]) ids.add(next);
    }
  }

  /** A node inside a subflow runs under the id `<instance>-<node in the definition>`, to any depth. */
  configOf(id: string): NodeConfig | undefined {
    const own = this.configs.get(id);
    for (let dash = id.indexOf('-'); !own && dash > 0; dash = id.indexOf('-', dash + 1)) {
      const inner =
        this.configs.get(id.slice(0, dash))?.type.startsWith('subflow:') && this.configOf(id.slice(dash + 1));
      if (inner) return inner;
    }
    return own;
  }

  labelOf(id: string): string {
    return labelOf({ type: 'wired', ...this.configOf(id), id });
  }

  isEnabled(id: string): boolean {
    const config = this.configOf(id);
    return config !== undefined && !config.d && !this.configs.get(config.z ?? '')?.disabled;
  }

  /** The enabled nodes that one output of a node is wired to. */
  wiredTo(id: string, port: number): readonly string[] {
    return this.wires.get(id)?.[port] ?? [];
  }

  /** Every node that a source's events can reach by wires and links. */
  behindSource(id: string): ReadonlySet<string> {
    return this.remembered(`source ${id}`, () => this.reach(this.wiredTo(id, 0)));
  }

  behind(id: string): ReadonlySet<string> {
    return this.remembered(`behind ${id}`, () => this.reach(this.next(id)));
  }

  /** Whether any of the nodes does more than carry a message on, or than `ignored` does. */
  hasWork(ids: ReadonlySet<string>, ignored?: string): boolean {
    return [...ids].some((id) => !this.isPlumbing(id) && this.typeOf(id) !== ignored);
  }

  hasAck(ids: ReadonlySet<string>): boolean {
    return [...ids].some((id) => this.typeOf(id) === 'event-ack' && !/retry/i.test(String(this.configOf(id)?.action)));
  }

  /** The nodes from a source's output to a node, with that one. Empty if no wire leads there. */
  way(sourceId: string, id: string): ReadonlySet<string> {
    return this.remembered(`way ${sourceId} ${id}`, () => {
      return new Set([...this.behindSource(sourceId)].filter((other) => other === id || this.behind(other).has(id)));
    });
  }

  /** Differs once the settings or wires before the node have changed. */
  digestOfWay(sourceId: string, id: string): string {
    return this.remembered(`digest ${sourceId} ${id}`, () => {
      const way = this.way(sourceId, id);
      const settingsOf = (other: string): unknown =>
        Object.entries(this.configOf(other) ?? {})
          .filter(([name]) => !cosmetic.has(name))
          .sort(([one], [another]) => one.localeCompare(another));
      const wiresOf = (other: string): unknown =>
        this.wires.get(other)?.map((port) => port.filter((to) => way.has(to)));
      const before = [...way].filter((other) => other !== id).sort();
      const parts = [wiresOf(sourceId), before.map((other) => [settingsOf(other), wiresOf(other)])];
      return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 12);
    });
  }

  /** The nodes by which an output's message gets to a Switch, Function or event-ack, and all behind those. */
  judgedPart(id: string, port: number): ReadonlySet<string> {
    return this.remembered(`judged ${id} ${port}`, () => {
      const passes = (other: string): boolean => leadsToJudges.has(this.typeOf(other)) || this.subflowPorts.has(other);
      const near = (from: readonly string[]): string[] => [...this.reach(from, passes)];
      const isJudge = (other: string): boolean => judges.has(this.typeOf(other));
      const all = near(this.wiredTo(id, port));
      const onTheWay = all.filter((other) => near([other]).some(isJudge));
      return new Set([...onTheWay, ...this.reach(all.filter(isJudge))]);
    });
  }

  typeOf(id: string): string {
    return this.configOf(id)?.type ?? '';
  }

  private isPlumbing(id: string): boolean {
    return plumbing.has(this.typeOf(id)) || this.subflowPorts.has(id);
  }

  private reach(from: readonly string[], goesOn: (id: string) => boolean = () => true): Set<string> {
    const reached = new Set(from);
    for (const id of reached) if (goesOn(id)) for (const next of this.next(id)) reached.add(next);
    return reached;
  }

  private next(id: string): string[] {
    const config = this.configOf(id);
    const called =
      config?.type !== 'link call'
        ? []
        : config.linkType === 'dynamic'
          ? [...this.wires.keys()].filter((other) => this.typeOf(other) === 'link in')
          : [config.links].flat().map(String);
    return [...(this.wires.get(id)?.flat() ?? []), ...called];
  }

  private remembered<T>(question: string, answer: () => T): T {
    if (!this.answers.has(question)) this.answers.set(question, answer());
    return this.answers.get(question) as T;
  }
}

let current: Wiring | undefined;
let watched: Runtime['events'] | undefined;

/** The first call adds the listener that renews it, so listeners that are added after it see the new one. */
export function wiringOf(runtime: Runtime): Wiring {
  if (watched !== runtime.events) {
    (watched = runtime.events).on('flows:started', () => (current = new Wiring(runtime)));
    current = undefined;
  }
  return (current ??= new Wiring(runtime));
}
