import type { EventShape } from '../../salesforce/catalogue/entries.js';
import { Form, isVariable } from '../form.js';
import { askOrg } from '../salesforce/catalogue.js';
import { addEchoNote } from '../salesforce/echo-note.js';
import { showFields } from '../salesforce/event-fields.js';
import { addFieldPicker, addObjectPicker, placeOf } from '../salesforce/record-pickers.js';
import { textOf } from '../text.js';
import { note } from '../widgets.js';

const text = textOf('salesforce-write');

export function salesforceWrite(node: EditorNode): void {
  const form = new Form(node);
  form.typed('object');
  const object = (): string | undefined =>
    form.text('objectType') === 'str' && !isVariable(form.text('object')) ? form.text('object') : undefined;
  addObjectPicker(form, placeOf(form, 'object'), ({ writable }) => writable);
  addFieldPicker(form, placeOf(form, 'externalId'), { object, offers: ({ isExternalId }) => isExternalId });

  addEchoNote(form);
  form.watch(['operation', 'externalId'], () => {
    const [operation, place] = [form.text('operation'), form.part('.sfb-operation').empty()];
    if (operation === 'create') place.append(note('warning', text('note.create')));
    if (operation === 'upsert' && /^(id)?$/i.test(form.text('externalId')))
      place.append(note('plain', text('note.byId')));
  });

  const properties = ['org', 'operation', 'object', 'objectType', 'externalId'];
  showFields(form, properties, () => {
    const body = Object.fromEntries(properties.map((name) => [name, form.text(name)]));
    const isKnown = /^\w+$/.test(object() ?? '') && !isVariable(body.operation!) && /^\w*$/.test(body.externalId!);
    return isKnown ? () => askOrg<EventShape>(form, 'record-fields', body) : undefined;
  });
}
