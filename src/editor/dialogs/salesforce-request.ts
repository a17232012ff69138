import { Form } from '../form.js';

export function salesforceRequest(node: EditorNode): void {
  new Form(node).typed('path', ['str', 'msg', 'env', 'jsonata']);
}
