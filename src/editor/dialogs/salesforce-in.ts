import { addBrowseButton } from '../browser/open.js';
import { Form } from '../form.js';
import { addChangeFilters } from '../salesforce/change-filters.js';
import { addChannelNote, mayHaveRecords, typedChannel } from '../salesforce/channel-note.js';
import { addChannelPicker } from '../salesforce/channel-picker.js';
import { PushTopicBuilder } from '../salesforce/push-topic-builder.js';
import { addSavedPosition } from '../salesforce/saved-position.js';
import { textOf } from '../text.js';
import { button } from '../widgets.js';

/** That of the open dialog; there is never more than one. */
let builder: PushTopicBuilder | undefined;

export function salesforceIn(node: EditorNode): void {
  const form = new Form(node);
  builder = new PushTopicBuilder(form);
  const picker = addChannelPicker(form, () => true);
  const newPushTopic = (): void => {
    picker.close();
    builder?.startNew();
  };
  picker.footer.prepend(button('plus', textOf(node.type)('pushTopic.new'), newPushTopic));
  addChannelNote(form);
  addChangeFilters(form);
  addSavedPosition(form);
  addBrowseButton(form);
  form.watch(['channel'], () => {
    const hasRecords = mayHaveRecords(typedChannel(form).channel);
    form.part('.sfb-full-record').toggle(hasRecords || form.value('fullRecord') !== false);
    form.field('start').find('[value=snapshot]').prop('hidden', !hasRecords);
  });
}

export function saveSalesforceIn(): void {
  builder?.save();
}
