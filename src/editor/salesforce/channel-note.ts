import { messageOf } from '../../core/faults.js';
import { type Channel, hasRecords, objectOf, parseChannel } from '../../salesforce/channel.js';
import { type Form, isVariable } from '../form.js';
import { button, element, note, showOutcome } from '../widgets.js';
import { askOrg, channelText, entryOf, forgetCatalogue } from './catalogue.js';

/** The dialog's channel, or why it is none. Neither is given when it is empty or known only at run time. */
export function typedChannel(form: Form): { channel?: Channel; problem?: string } {
  const typed = form.text('channel');
  if (typed === '' || isVariable(typed) || (form.text('channelType') || 'str') !== 'str') return {};
  try {
    return { channel: parseChannel(typed) };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** Whether a snapshot or a whole record can be had. A channel that is not known yet may have them. */
export function mayHaveRecords(channel: Channel | undefined): boolean {
  return !channel || hasRecords(channel.kind);
}

/** Says under the channel field how its text is understood, and warns when nothing would arrive. */
export function addChannelNote(form: Form): void {
  const place = form.part('.sfb-channel-note');
  form.watch(['org', 'channel'], () => {
    const { channel, problem } = typedChannel(form);
    place.empty();
    if (problem) place.append(note('error', problem));
    if (!channel) return;
    const meaning = note('plain', channelText(`kinds.${channel.kind}`, { channel: channel.name }));
    place.append(meaning);
    // A login that fails is for the picker and Test connection to report.
    addCaptureOffers(form, channel, meaning).catch(() => {});
  });
}

/** `meaning` is out of the page if the channel has changed while the org was being asked. */
async function addCaptureOffers(form: Form, channel: Channel, meaning: JQuery): Promise<void> {
  const object = objectOf(channel);
  if (!object && channel.name !== '/data/ChangeEvents') return;
  const isOff = async (name: string): Promise<boolean> => (await entryOf(form, name))?.silent === 'captureOff';
  const entry = await entryOf(form, channel.name);
  if (object && entry?.silent === 'captureOff') {
    meaning
      .hide()
      .after(captureOffer(form, entry.name, channelText('captureOff', { object }), channelText('switchOn')));
  }
  const [accounts, contacts] = ['/data/AccountChangeEvent', '/data/ContactChangeEvent'];
  const bringsAccounts = object ? entry?.name === accounts : !(await isOff(accounts));
  if (!bringsAccounts || !(await isOff(contacts))) return;
  if (!(await askOrg<{ enabled: boolean }>(form, 'person-accounts')).enabled) return;
  const label = channelText('switchOnFor', { object: 'Contact' });
  meaning.parent().append(captureOffer(form, contacts, channelText('personAccounts'), label));
}

function captureOffer(form: Form, channel: string, warning: string, label: string): JQuery {
  const place = element('div');
  const switchOn = async (): Promise<JQuery> => {
    await askOrg(form, 'enable-capture', { channel }).finally(forgetCatalogue);
    return note('good', channelText('captureOn', { object: objectOf(parseChannel(channel)) }));
  };
  return place.append(
    note(
      'warning',
      warning,
      button('toggle-on', label, () => showOutcome(place, switchOn)),
    ),
  );
}
