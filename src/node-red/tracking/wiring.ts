import { labelOf, type NodeConfig, type Runtime, type RuntimeNode } from './internals.js';

/** What is deployed, as of the last start of the flows. */
export class Wiring {
  private readonly configs = new Map<string, NodeConfig>();
  private readonly downstream = new Map<string, Set<RuntimeNode>>();

  constructor(private readonly runtime: Runtime) {
    runtime.nodes.eachNode((config) => this.configs.set(config.id, config));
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

  isRunning(node: RuntimeNode): boolean {
    return this.runtime.nodes.getNode(node.id) === node;
  }

  /** Whether a node's first output leads to a node that is not disabled. */
  isWired(node: RuntimeNode): boolean {
    return node.wires[0]?.some((id) => id !== null && this.isEnabled(id)) ?? false;
  }

  /** The nodes wired after this one that should run and do not, with their labels. Node-RED drops what is sent there. */
  deadEndsOf(node: RuntimeNode): Map<string | null, string> | undefined {
    let deadEnds: Map<string | null, string> | undefined;
    for (const id of node.wires.flat()) {
      if (id === null || this.runtime.nodes.getNode(id) || !this.isEnabled(id)) continue;
      (deadEnds ??= new Map()).set(id, labelOf({ type: 'wired', ...this.configOf(id), id }));
    }
    return deadEnds;
  }

  /** Whether a message may get from one node to another. Where that cannot be known, it may. */
  mayLead(from: RuntimeNode, toId: string): boolean {
    const to = this.runtime.nodes.getNode(toId);
    const reached = this.downstream.get(from.id) ?? this.follow(from);
    return !to || reached.has(to) || [...reached].some(({ type }) => type === 'link call');
  }

  private follow(from: RuntimeNode): Set<RuntimeNode> {
    const reached = new Set([from]);
    for (const { wires } of reached) {
      for (const id of wires.flat()) {
        const next = id !== null && this.runtime.nodes.getNode(id);
        if (next) reached.add(next);
      }
    }
    this.downstream.set(from.id, reached);
    return reached;
  }

  private isEnabled(id: string): boolean {
    const config = this.configOf(id);
    return config !== undefined && !config.d && !this.configs.get(config.z ?? '')?.disabled;
  }
}
