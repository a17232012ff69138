/** Small parts for dialogs and the sidebar. Every one of them shows its words as text. */
import { messageOf } from '../core/faults.js';
import { common } from './text.js';

export type Tone = 'plain' | 'busy' | 'good' | 'warning' | 'error';

const toneIcons: Record<Tone, string> = {
  plain: '',
  busy: 'circle-o-notch fa-spin',
  good: 'check',
  warning: 'exclamation-triangle',
  error: 'times-circle',
};

export function element(tag: string, className = '', text = ''): JQuery {
  return $(document.createElement(tag)).addClass(className).text(text);
}

export function icon(name: string): JQuery {
  return element('i', `fa fa-${name}`).attr('aria-hidden', 'true');
}

/** Disabled while its work is under way. The work shows its own failures. */
export function button(iconName: string, label: string, work: () => Promise<void> | void): JQuery {
  const made = element('button', 'red-ui-button sfb-button').attr('type', 'button');
  return made.append(icon(iconName), element('span', '', label)).on('click', () => {
    const working = work();
    if (!(working instanceof Promise)) return;
    made.prop('disabled', true);
    void working.finally(() => made.prop('disabled', false));
  });
}

export function note(tone: Tone, text: string, ...more: JQuery[]): JQuery {
  const words = element('div').append(element('span', '', text), more);
  return element('div', `sfb-note sfb-${tone}`).append(tone === 'plain' ? [] : icon(toneIcons[tone]), words);
}

/** Shows that work is under way in `place`, then what it gives or why it failed, unless `place` has moved on. */
export async function showOutcome(
  place: JQuery,
  work: () => Promise<JQuery | JQuery[]>,
  busyText = common('loading'),
): Promise<void> {
  const busy = note('busy', busyText);
  place.empty().append(busy);
  const outcome = await work().catch((error: unknown) => note('error', messageOf(error)));
  if (busy.parent().length > 0) place.empty().append(outcome);
}

/** It stays until it is closed: a user who missed it would believe that the position had moved. */
export function notifyFailure(error: unknown): void {
  const notification = RED.notify(element('p', '', messageOf(error)), {
    type: 'error',
    fixed: true,
    buttons: [{ text: RED._('common.label.close'), click: () => notification.close() }],
  });
}

/** Resolves with whether the user agreed. While `objection` gives one, it is shown and the question stays open. */
export function confirm(
  content: JQuery,
  yes: string,
  no = common('cancel'),
  objection: () => string | undefined = () => undefined,
): Promise<boolean> {
  const problemPlace = element('div');
  const focused = document.activeElement;
  content.on('input change', () => problemPlace.empty());
  return new Promise((resolve) => {
    const answer = (agreed: boolean) => (): void => {
      const problem = agreed && objection();
      if (problem) return void problemPlace.empty().append(note('error', problem)).appendTo(content);
      notification.close();
      if (focused instanceof HTMLElement) focused.focus();
      resolve(agreed);
    };
    const notification = RED.notify(content.addClass('sfb-question'), {
      modal: true,
      fixed: true,
      buttons: [
        { text: no, click: answer(false) },
        { text: yes, class: 'primary', click: answer(true) },
      ],
    });
    // The keyboard must reach the question, and a stray Enter must not agree to it.
    const box = content.closest('.red-ui-notification');
    box.find('.ui-dialog-buttonset button').first().trigger('focus');
    box.on('keydown', ({ key }) => (key === 'Escape' ? (answer(false)(), false) : undefined));
  });
}

export function copyButton(label: string, text: () => string): JQuery {
  const made = button('clipboard', label, () => RED.clipboard.copyText(text(), made, 'clipboard.copyMessageValue'));
  return made;
}
