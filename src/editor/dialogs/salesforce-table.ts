import type { VerifyReport, VerifyRun } from '../../tables/verify-report.js';
import { ask } from '../admin.js';
import { Form } from '../form.js';
import { textOf } from '../text.js';
import { button, element, note, showOutcome } from '../widgets.js';

const text = textOf('salesforce-table');
const pollMs = 300;

export function salesforceTable(node: EditorNode): void {
  const form = new Form(node);
  const results = element('div', 'sfb-results').attr('role', 'status');
  const targetProperties = ['org', 'database', 'schema'];
  const target = (): string => targetProperties.map((property) => form.text(property)).join();
  const savedTarget = target();

  async function run(): Promise<JQuery[]> {
    // The deployed node does the work, and it must not repair other tables than the dialog shows.
    if (node.changed || target() !== savedTarget) throw new Error(text('verify.deployFirst'));
    let state = await ask<VerifyRun>('table/verify', { id: node.id, start: true });
    while (form.isOpen && !state.reports && state.problem === undefined) {
      const { current } = state;
      const progress =
        current && text('verify.progress', { table: current.table, rows: current.checked.toLocaleString() });
      if (progress) results.find('.sfb-busy span').text(progress);
      await new Promise((resolve) => setTimeout(resolve, pollMs));
      state = await ask<VerifyRun>('table/verify', { id: node.id });
    }
    if (state.problem !== undefined) throw new Error(state.problem);
    return (state.reports ?? []).map(noteOf);
  }

  const verify = button('check-square-o', text('verify.button'), () => showOutcome(results, run, text('verify.busy')));
  form.part('.sfb-verify').prepend(verify).append(results);
  form.watch(targetProperties, () => results.empty());
}

function noteOf({ equal, error, message }: VerifyReport): JQuery {
  return note(equal ? 'good' : error === undefined ? 'warning' : 'error', message);
}
