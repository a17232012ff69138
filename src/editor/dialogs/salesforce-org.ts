import { parseLoginUrl } from '../../salesforce/auth/login-url.js';
import { salesforceAccount } from '../../simulator/sample-accounts.js';
import { addConnectionTest } from '../connection-test.js';
import { Form } from '../form.js';
import { addSignIn } from '../salesforce/sign-in.js';
import { offerSimulator } from '../simulator.js';
import { textOf } from '../text.js';
import { button, element, note } from '../widgets.js';

const text = textOf('salesforce-org');

/** A password field drops the key's line breaks, which the runtime does not need. */
function addKeyUpload(form: Form): void {
  const chooser = element('input').attr({ type: 'file', accept: '.pem,.key,.txt' }).hide();
  chooser.on('change', () => {
    const file = (chooser.prop('files') as FileList)[0];
    void file?.text().then((key) => form.set('privateKey', key));
  });
  form.part('.sfb-key').append(
    button('upload', text('upload'), () => void chooser.trigger('click')),
    chooser,
  );
}

export function salesforceOrg(node: EditorNode): void {
  const form = new Form(node);
  form.explain('loginUrl', '.sfb-url-note', (typed) => {
    const url = parseLoginUrl(typed);
    return url === typed ? undefined : note('plain', text('loginAt', { url }));
  });
  form.part('.sfb-set-up').prop('open', !node.loginUrl);
  addKeyUpload(form);
  addSignIn(form);
  addConnectionTest(form, 'org/test');
  if (node.loginUrl) return;
  offerSimulator(form, ({ url, pubsubEndpoint }) => {
    const { clientId, clientSecret } = salesforceAccount;
    return { auth: 'client-credentials', loginUrl: url, clientId, clientSecret, pubsubEndpoint, pubsubPlaintext: true };
  });
}
