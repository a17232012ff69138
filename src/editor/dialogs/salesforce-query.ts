import { Form, isVariable } from '../form.js';
import { partOf, selectedIn, withPart } from '../salesforce/query-text.js';
import { addFieldPicker, addObjectPicker, type Place, placeOf } from '../salesforce/record-pickers.js';
import { addTryQuery } from '../salesforce/try-query.js';

export function salesforceQuery(node: EditorNode): void {
  const form = new Form(node);
  if (form.text('target') === '') form.set('target', 'payload');
  for (const property of ['key', 'target']) form.typed(property, ['msg']);

  const inQuery = (part: 'fields' | 'object'): Place => ({
    toggle: form.part(`.sfb-query-${part}`),
    get: () => partOf(form.text('query'), part),
    set: (value) => form.set('query', withPart(form.text('query'), part, value)),
  });
  addObjectPicker(form, inQuery('object'));
  const selected = { many: true, withParents: true };
  addFieldPicker(form, inQuery('fields'), { ...selected, object: () => inQuery('object').get(), split: selectedIn });

  const object = (): string | undefined => (isVariable(form.text('object')) ? undefined : form.text('object'));
  addObjectPicker(form, placeOf(form, 'object'));
  addFieldPicker(form, placeOf(form, 'fields'), { ...selected, object });
  addFieldPicker(form, placeOf(form, 'keyField'), { object, withParents: true, offers: (field) => field.filterable });
  addTryQuery(form);

  // Most lookups find one record, which nobody wants wrapped in a list.
  const isNew = !node.query && !node.object;
  form.field('mode').on('input', () => isNew && form.set('output', form.text('mode') === 'lookup' ? 'first' : 'list'));
}
