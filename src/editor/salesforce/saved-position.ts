import { messageOf } from '../../core/faults.js';
import type { RunningNode, StoredPosition } from '../../node-red/admin/replies.js';
import { ask } from '../admin.js';
import type { Form } from '../form.js';
import { type PlacedSource, placedSources, placementsOf } from '../placements.js';
import { duration, textOf } from '../text.js';
import { button, note, notifyFailure, showOutcome } from '../widgets.js';
import { offerRewind } from './rewind.js';
import { type Choice, noteStartedAgain, runsElsewhere, startIsPending } from './start-changes.js';

const text = textOf('salesforce-in');

function describe({ position, positionExpiresAt }: StoredPosition, now: number): string {
  if (!position) return text('position.none');
  const values = { replayId: position.replayId, time: new Date(position.time).toLocaleString() };
  const where = text(position.replayId ? 'position.atReplayId' : 'position.atTime', values);
  if (positionExpiresAt === undefined) return where;
  const left = positionExpiresAt - now;
  return `${where} ${text(left > 0 ? 'position.expires' : 'position.expired', { duration: duration(left) })}`;
}

/** Shows where the deployed node stands, with a way to start again from elsewhere. */
export function addSavedPosition(form: Form): void {
  const { node } = form;
  const chosen = (): Choice => ({
    start: form.text('start'),
    replayId: form.text('replayId'),
    org: form.text('org'),
    channel: form.text('channel'),
    pushTopic: node.pushTopic,
  });
  const isElsewhere = (): boolean => placementsOf(node).some(({ id }) => runsElsewhere(id, chosen()));
  const warnOfChange = (): void => {
    const warning = startIsPending(node, chosen()) ? note('warning', text('position.startChanged')) : [];
    form.part('.sfb-start-changed').empty().append(warning);
  };
  const startAgain = async (running: RunningNode): Promise<void> => {
    const taken = await offerRewind(running, text('rewind.question'), chosen());
    if (!taken) return;
    noteStartedAgain(running.id, taken);
    warnOfChange();
    await show();
  };
  const line = async ({ id, within, running }: PlacedSource, now: number): Promise<JQuery> => {
    const instance = within.length > 0 ? `${within.join(' / ')}: ` : '';
    let stored: StoredPosition | undefined = running?.health;
    try {
      // A source knows its position only once it has logged in and claimed it.
      if (!stored?.position) stored = await ask<StoredPosition>('position', { id, nodeId: node.id });
    } catch (error) {
      return note('warning', instance + text('position.unknown', { reason: messageOf(error) }));
    }
    const where = instance + describe(stored, now);
    if (!running) return note('plain', stored.position ? `${where} ${text('position.notRunning')}` : where);
    const again = button('undo', text('position.startAgain'), () => startAgain(running).catch(notifyFailure));
    return note('plain', where, again);
  };
  const show = (): Promise<void> =>
    showOutcome(form.part('.sfb-position'), async () => {
      if (isElsewhere()) return note('plain', text('position.otherChannel'));
      const { sources, now } = await placedSources(node);
      if (sources.length === 0) return note('plain', text('position.none'));
      return Promise.all(sources.map((source) => line(source, now)));
    });
  let wasElsewhere: boolean | undefined;
  form.watch(['start', 'replayId', 'org', 'channel'], () => {
    warnOfChange();
    if (isElsewhere() !== wasElsewhere) void show();
    wasElsewhere = isElsewhere();
  });
}
