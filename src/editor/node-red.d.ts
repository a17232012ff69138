/** The parts of the Node-RED editor that this package uses. The community typings lack most of them. */

interface NodeDefinition {
  category: string;
  defaults: Record<string, { value?: unknown; type?: string; validate?: (this: EditorNode) => true | string[] }>;
  credentials?: Record<string, { type: string }>;
  set?: { module: string };
}

interface EditorNode {
  id: string;
  type: string;
  name?: string;
  /** The tab or subflow that it is on. */
  z?: string;
  /** Absent until the node's dialog has been opened. `has_<name>` marks a password that only the runtime holds. */
  credentials?: Record<string, unknown>;
  _def: NodeDefinition;
  [property: string]: unknown;
}

interface NotificationOptions {
  type?: 'success' | 'warning' | 'error' | 'compact';
  modal?: boolean;
  fixed?: boolean;
  timeout?: number;
  buttons?: { text: string; class?: string; click(): void }[];
}

declare const RED: {
  _(key: string, values?: Record<string, unknown>): string;
  /** It would take a string for HTML, so only elements are allowed here. */
  notify(content: JQuery, options: NotificationOptions): { close(): void };
  actions: { add(name: string, run: () => void): void; remove(name: string): void };
  clipboard: { copyText(text: string, element: JQuery, messageKey: string): void };
  editor: { validateNode(node: EditorNode): boolean };
  events: Record<'on' | 'off', (name: string, listener: (subject: string) => void) => void>;
  nodes: {
    getType(type: string): NodeDefinition;
    eachNode(visit: (node: EditorNode) => void): void;
    eachConfig(visit: (node: EditorNode) => void): void;
    workspace(id: string): { label: string; disabled?: boolean } | undefined;
    node(id: string): EditorNode | undefined;
    filterNodes(filter: { type: string }): EditorNode[];
    subflow(id: string): { name: string } | undefined;
  };
  settings: { apiRootUrl?: string; httpNodeRoot?: string };
  sidebar: {
    addTab(tab: Record<string, unknown>): void;
    removeTab(id: string): void;
    show(id: string): void;
    config: { refresh(): void };
  };
  tray: { show(options: Record<string, unknown>): void; close(done: () => void): void };
  user: { hasPermission(permission: string): boolean };
  utils: {
    createObjectElement(value: unknown, options: Record<string, unknown>): JQuery;
    getNodeLabel(node: EditorNode, fallback: string): string;
    validatePropertyExpression(path: string): boolean;
  };
  view: { reveal(id: string): void; redraw(): void };
};

interface JQuery {
  typedInput(options: { default: string; types: unknown[]; typeField: JQuery | undefined }): this;
  typedInput(what: 'type' | 'value'): string;
  typedInput(what: 'type' | 'value', value: string): this;
}

interface Window {
  salesforceBoomi?: unknown;
}

declare module '*.css' {
  const text: string;
  export default text;
}

declare module '*.html' {
  const text: string;
  export default text;
}
