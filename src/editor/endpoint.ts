/** For the dialogs of nodes that serve a path. */
import type { Form } from './form.js';
import type { Text } from './text.js';
import { button, copyButton, note } from './widgets.js';

/** The address of a path under `httpNodeRoot`. */
export function servedAt(path: string): string {
  return `${location.origin}${(RED.settings.httpNodeRoot || '/').replace(/\/?$/, '/')}${path}`;
}

/** Offers to generate the credential `secret`. Its words are under `secret` in the node's locale file. */
export function addSecret(form: Form, text: Text): void {
  let generated: string | undefined;
  const generate = (): void => {
    const bytes = [...crypto.getRandomValues(new Uint8Array(24))];
    generated = bytes.map((byte) => byte.toString(16).padStart(2, '0')).join('');
    form.set('secret', generated);
  };
  form.part('.sfb-secret').append(button('magic', text('secret.generate'), generate));
  form.watch(['secret'], () => {
    const secret = form.text('secret');
    const place = form.part('.sfb-secret-note').empty();
    if (secret === '') place.append(note('warning', text('secret.missing')));
    if (secret === generated)
      place.append(
        note(
          'plain',
          text('secret.generated'),
          copyButton(text('secret.copy'), () => secret),
        ),
      );
  });
}
