import { messageOf } from '../../core/faults.js';
import { type Channel, hasRecords, objectOf, parseChannel } from '../../salesforce/channel.js';
import { type Form, isVariable } from '../form.js';
import { button, note, showOutcome } from '../widgets.js';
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
    const object = objectOf(channel);
    if (!object) return;
    entryOf(form, channel.name).then(
      (entry) => {
        if (entry?.silent === 'captureOff' && meaning.parent().length > 0)
          offerCapture(form, place, entry.name, object);
      },
      // A login that fails is for the picker and Test connection to report.
      () => {},
    );
  });
}

function offerCapture(form: Form, place: JQuery, channel: string, object: string): void {
  const switchOn = async (): Promise<JQuery> => {
    await askOrg(form, 'enable-capture', { channel });
    forgetCatalogue();
    return note('good', channelText('captureOn', { object }));
  };
  const offer = button('toggle-on', channelText('switchOn'), () => showOutcome(place, switchOn));
  place.empty().append(note('warning', channelText('captureOff', { object }), offer));
}
