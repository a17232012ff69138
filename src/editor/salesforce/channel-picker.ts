import type { ChannelEntry } from '../../salesforce/catalogue/entries.js';
import type { Form } from '../form.js';
import { type Listing, Picker } from '../picker.js';
import { button, element, showOutcome } from '../widgets.js';
import { askOrg, catalogueOf, channelText, forgetCatalogue } from './catalogue.js';

/** Objects without Change Data Capture come last: there are hundreds, and they send nothing yet. */
const groups = ['platformEvent', 'change', 'custom', 'pushTopic', 'generic', 'captureOff'];

function groupOf({ kind, custom, silent }: ChannelEntry): string {
  return custom ? 'custom' : silent === 'captureOff' ? silent : kind;
}

/** The org's channels, under the dialog's channel field. It opens by itself while there is an org but no channel. */
export function addChannelPicker(form: Form, offers: (entry: ChannelEntry) => boolean): Picker {
  const load = async (fresh: boolean): Promise<Listing> => {
    const { channels, problems } = await catalogueOf(form, fresh);
    const choices = channels
      .filter(offers)
      .sort((one, other) => groups.indexOf(groupOf(one)) - groups.indexOf(groupOf(other)))
      .map((entry) => ({
        value: entry.name,
        label: entry.label,
        group: channelText(`groups.${groupOf(entry)}`),
        badge: entry.silent && channelText(`badges.${entry.silent}`),
      }));
    return { choices, warnings: problems.map(({ part, message }) => `${channelText(`unread.${part}`)} ${message}`) };
  };
  const picked = (name: string): void => form.set('channel', name);
  const picker = new Picker(
    form.part('.sfb-channels'),
    form.field('channel').closest('.form-row').find('.sfb-browse'),
    { load, picked },
  );
  addGenericChannelMaker(form, picker, picked);
  // Node-RED fires a change after the org's own dialog closes too, when its login may have been mended.
  form.field('org').on('change', () => {
    const needsChannel = form.text('org') !== '' && form.text('channel') === '' && !form.node.pushTopic;
    if (picker.isOpen || needsChannel) picker.open();
  });
  return picker;
}

function addGenericChannelMaker(form: Form, picker: Picker, picked: (name: string) => void): void {
  const name = element('input').attr({ type: 'text', placeholder: '/u/alerts', 'aria-label': channelText('name') });
  const outcome = element('div');
  const create = async (): Promise<JQuery[]> => {
    const { channel } = await askOrg<{ channel: string }>(form, 'create-channel', { name: name.val() });
    forgetCatalogue();
    maker.hide();
    picker.close();
    picked(channel);
    return [];
  };
  const createButton = button('check', channelText('create'), () => showOutcome(outcome, create));
  name.on('keydown', (event) => event.key !== 'Enter' || void createButton.trigger('click'));
  const maker = element('div', 'sfb-maker').append(element('div', 'sfb-inline').append(name, createButton), outcome);
  const start = button('plus', channelText('newGeneric'), () => {
    maker.toggle();
    name.trigger('focus');
  });
  picker.footer.append(start, maker.hide());
}
