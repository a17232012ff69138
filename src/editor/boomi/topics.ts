/** What the Boomi dialogs share: the topic list, and taking a pasted URL in place of a name. */
import { nameIn, parseTopicUrl, type TopicUrl } from '../../boomi/topic-url.js';
import type { Topics } from '../../node-red/admin/replies.js';
import { ask } from '../admin.js';
import { savedDraft } from '../drafts.js';
import type { Form } from '../form.js';
import { type Text, textOf } from '../text.js';
import { note } from '../widgets.js';

export const topicText: Text = (key, values) => textOf('boomi-environment')(`topics.${key}`, values);

export function addressIn(url: unknown): TopicUrl | undefined {
  try {
    return parseTopicUrl(String(url));
  } catch {
    return undefined;
  }
}

export function selectedAddress(form: Form): TopicUrl | undefined {
  return addressIn(RED.nodes.node(form.text('environment'))?.url);
}

/** Undefined when the environment has no platform credentials. */
export async function topicsOf(form: Form): Promise<Topics['topics']> {
  const draft = savedDraft(form.text('environment'));
  if (!draft) throw new Error(topicText('noEnvironment'));
  return (await ask<Topics>('environment/topics', { draft })).topics;
}

let pastedWithoutEnvironment = '';

/** A URL that was pasted as a topic before there was an environment, for a new one to start from. Given once. */
export function claimPastedUrl(): string {
  const url = pastedWithoutEnvironment;
  pastedWithoutEnvironment = '';
  return url;
}

/** Replaces a URL of the selected environment by the names in it. Any other URL stays, with the reason. */
export function takePastedUrl(form: Form): JQuery | undefined {
  const pasted = form.text('topic');
  const url = addressIn(pasted);
  const environment = selectedAddress(form);
  if (!url) return undefined;
  if (form.text('environment') === '') {
    pastedWithoutEnvironment = pasted;
    return note('plain', topicText('addEnvironment'));
  }
  if (!environment) return undefined;
  const topic = nameIn(pasted, 'topic', environment);
  // Opening a dialog changes nothing, and the runtime takes a URL too.
  if (pasted === form.node.topic) return undefined;
  if (url.subscription) form.set('subscription', url.subscription);
  form.set('topic', topic);
  return undefined;
}
