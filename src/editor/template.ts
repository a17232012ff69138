/**
 * Completes the forms in `nodes/*.html`, which use two short forms so that no markup is written twice:
 *
 * - `<div data-rows="network">` stands for the file `rows/network.html`.
 * - `<div class="form-row" data-label="org" data-icon="cloud">` gets a label for its first field, with that icon and
 *   the locale file's `label.org`.
 */
import acknowledgement from './rows/acknowledgement.html';
import events from './rows/events.html';
import failures from './rows/failures.html';
import keep from './rows/keep.html';
import name from './rows/name.html';
import network from './rows/network.html';
import store from './rows/store.html';
import { commonKey, packageName } from './text.js';
import { element, icon } from './widgets.js';

const sharedRows: Record<string, string> = { acknowledgement, events, failures, keep, name, network, store };

function withLabels(markup: string): JQuery {
  const holder = element('div').html(markup);
  for (const row of holder.find('[data-label]')) {
    const words = element('span').attr('data-i18n', `label.${row.dataset.label}`);
    const label = element('label').attr('for', row.querySelector('[id]')?.id ?? null);
    label.append(icon(String(row.dataset.icon)), ' ', words).prependTo(row);
  }
  return holder;
}

/** Shared rows are written for a node on the canvas, and their words are among those that all nodes share. */
function rowsNamed(file: string, isConfig: boolean): JQuery {
  const rows = withLabels(sharedRows[file]!.replaceAll('node-input-', isConfig ? 'node-config-input-' : 'node-input-'));
  rows.find('[data-i18n]:not([data-i18n*=":"])').attr('data-i18n', (_index, key) => commonKey(key));
  return rows.children();
}

/** This cannot wait for `oneditprepare`, since Node-RED fills in the fields before that. */
export function completeTemplate(type: string): void {
  const { category, set } = RED.nodes.getType(type);
  if (set?.module !== packageName) return;
  const template = $(`script[data-template-name="${type}"]`).first();
  const form = withLabels(template.text());
  for (const place of form.find('[data-rows]')) {
    $(place).replaceWith(rowsNamed(String(place.dataset.rows), category === 'config'));
  }
  // Removing the package and installing it again brings the same template here once more.
  form.find('[data-label]').removeAttr('data-label data-icon');
  template.text(form.html());
}
