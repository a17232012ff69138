/** The rows of salesforce-in that choose which changes pass. */
import { changeTypeNames, salesforceInProperties } from '../../node-red/properties/salesforce-in.js';
import { objectOf } from '../../salesforce/channel.js';
import { type Form, isVariable } from '../form.js';
import { textOf } from '../text.js';
import { element } from '../widgets.js';
import { mayHaveRecords, typedChannel } from './channel-note.js';
import { addEchoNote } from './echo-note.js';
import { addFieldPicker, placeOf } from './record-pickers.js';

const text = textOf('salesforce-in');

function addChangeTypes(form: Form): void {
  const ticked = (): readonly string[] => {
    try {
      return salesforceInProperties.changeTypes({ changeTypes: form.text('changeTypes') });
    } catch {
      return [];
    }
  };
  const boxes = changeTypeNames.map((type) =>
    element('input').attr({ type: 'checkbox', value: type }).prop('checked', ticked().includes(type)),
  );
  const place = form
    .part('.sfb-change-types')
    .append(
      boxes.map((box) =>
        element('label', 'sfb-check').append(box, element('span', '', text(`operations.${String(box.val())}`))),
      ),
    );
  // A variable cannot be shown as ticks, so it stays in a text field.
  if (isVariable(form.text('changeTypes'))) place.hide().prev().attr('type', 'text');
  place.on('change', ({ target }) => {
    // An empty list means all types, so the last tick stays.
    if (place.find(':checked').length === 0) $(target).prop('checked', true);
    const types = boxes.filter((box) => box.is(':checked')).map((box) => box.val());
    form.set('changeTypes', types.length === boxes.length ? '' : types.join(', '));
  });
}

export function addChangeFilters(form: Form): void {
  addChangeTypes(form);
  const object = (): string | undefined => {
    const { channel } = typedChannel(form);
    return channel && objectOf(channel);
  };
  addFieldPicker(form, placeOf(form, 'watch'), {
    object,
    many: true,
    offers: ({ name, type, calculated }) => name !== 'Id' && !calculated && type !== 'address' && type !== 'location',
  });
  addEchoNote(form);
  form.watch(['channel'], () => {
    const { channel } = typedChannel(form);
    const isChange = !channel || channel.kind === 'change';
    const row = (property: string): JQuery => form.field(property).closest('.form-row');
    row('changeTypes').toggle(mayHaveRecords(channel) || form.text('changeTypes') !== '');
    row('watch').toggle(isChange || form.text('watch') !== '');
    row('ignoreOwn').toggle(isChange || form.value('ignoreOwn') !== false);
  });
}
