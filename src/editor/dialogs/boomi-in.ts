import { parseWebhookPath } from '../../boomi/receive/webhook-path.js';
import { takePastedUrl, topicsOf, topicText } from '../boomi/topics.js';
import { addBrowseButton } from '../browser/open.js';
import { addSecret, servedAt } from '../endpoint.js';
import { Form } from '../form.js';
import { type Listing, Picker } from '../picker.js';
import { textOf } from '../text.js';
import { note } from '../widgets.js';

const text = textOf('boomi-in');

function addSubscriptionPicker(form: Form): void {
  const load = async (): Promise<Listing> => {
    const topics = await topicsOf(form);
    const choices = (topics ?? []).flatMap(({ name, subscriptions }) =>
      subscriptions.map((label) => ({
        value: `${name}/${label}`,
        label,
        group: topicText('subscriptions', { topic: name }),
      })),
    );
    return { choices, warnings: topics ? [] : [topicText('needsPlatform')] };
  };
  const picked = (value: string): void => {
    const [topic = '', subscription = ''] = value.split('/');
    form.set('topic', topic);
    form.set('subscription', subscription);
  };
  const picker = new Picker(form.part('.sfb-topics'), form.part('.sfb-browse'), { load, picked });
  form.field('environment').on('change', () => void (picker.isOpen && picker.open()));
}

export function boomiIn(node: EditorNode): void {
  const form = new Form(node);
  form.part('.sfb-experimental').append(note('warning', text('experimental')));
  form.explain('path', '.sfb-address', (path) =>
    note('plain', text('address', { address: servedAt(`boomi/${parseWebhookPath(path)}`) })),
  );
  form.part('.sfb-set-up').prop('open', !node.path);
  addSecret(form, text);
  addSubscriptionPicker(form);
  addBrowseButton(form);
  form.explain('topic', '.sfb-topic-note', () => takePastedUrl(form), ['environment']);
}
