/** The figures in Prometheus's format. Labels hold only what is in the flow's settings, never an event's data or an error. */
import { Counter, Gauge, Registry } from 'prom-client';
import type { Health } from '../../core/health.js';
import type { OrgAllocations, RunningNodes } from '../admin/replies.js';
import { alertTypes, type AlertType } from './findings.js';

/** A value that is not known is left out, since 0 would pass for a reading. */
type Sample = [labels: Record<string, string>, value: number | boolean | undefined];

const seconds = (ms: number | undefined): number | undefined => (ms === undefined ? undefined : ms / 1000);

export async function metricsOf(
  { nodes, journals, now }: RunningNodes,
  orgs: OrgAllocations[],
  openAlerts: AlertType[],
): Promise<{ contentType: string; text: string }> {
  // One for each scrape, so that a deleted node leaves no series behind.
  const registry = new Registry();
  const add = (name: string, help: string, samples: Sample[]): void => {
    if (!samples[0]) return;
    const labelNames = Object.keys(samples[0][0]);
    const settings = { name: `salesforce_boomi_${name}`, help, labelNames, registers: [registry] };
    const metric = name.endsWith('_total') ? new Counter(settings) : new Gauge(settings);
    for (const [labels, value] of samples) if (value !== undefined) metric.inc(labels, Number(value));
  };
  const byNode = (read: (health: Health) => Sample[1]): Sample[] =>
    nodes.map(({ id, type, name, health }) => [{ node_id: id, node_type: type, node_name: name }, read(health)]);
  const byOutcome = (outcome: string, read: (health: Health) => Sample[1]): Sample[] =>
    byNode(read).map(([labels, value]) => [{ ...labels, outcome }, value]);
  const byJournal = (field: 'usedBytes' | 'mostBytes'): Sample[] =>
    journals.map(({ id, size }) => [{ store: id || 'local' }, size?.[field]]);
  const byAllocation = (field: 'used' | 'max'): Sample[] =>
    orgs.flatMap(({ id, name, allocations }) =>
      allocations.map((each): Sample => [{ org_id: id, org_name: name, allocation: each.name }, each[field]]),
    );

  add('events_total', 'Events that a node has finished, by outcome.', [
    ...byOutcome('done', ({ total }) => total),
    ...(['caught', 'skipped', 'rejected'] as const).flatMap((name) => byOutcome(name, ({ totals }) => totals?.[name])),
  ]);
  const unfinished = ['waiting', 'working', 'retrying', 'parked', 'unconfirmed'] as const;
  add(
    'unfinished_events',
    'Events that a node has not finished, by outcome.',
    unfinished.flatMap((name) => byOutcome(name, ({ counts }) => counts?.[name])),
  );
  const ofNodes: [name: string, help: string, read: (health: Health) => Sample[1]][] = [
    ['retries_total', 'Tries that failed and are made again.', ({ totals }) => totals?.retries],
    ['deliveries_saved_total', 'Deliveries saved by sharing a subscription.', ({ totals }) => totals?.deliveriesSaved],
    ['lag_seconds', 'The age of the oldest event that is not finished.', ({ lagMs }) => seconds(lagMs)],
    ['active_lag_seconds', 'The lag without parked events.', ({ lagMs, activeLagMs = lagMs }) => seconds(activeLagMs)],
    ['failing', "1 while a node's status is red.", ({ level }) => level === 'failing'],
    ['paused', '1 while a source is paused.', ({ paused }) => paused],
    ['connected', "1 while a source's subscription is live.", ({ connected }) => connected],
    [
      'no_contact_seconds',
      "For how long a source's subscription has been down.",
      ({ connected, noContactSince = now }) => (connected === undefined ? undefined : seconds(now - noContactSince)),
    ],
  ];
  for (const [name, help, read] of ofNodes) add(name, help, byNode(read));
  add('journal_bytes', 'The size of a journal.', byJournal('usedBytes'));
  add('journal_limit_bytes', 'The size that a journal may have.', byJournal('mostBytes'));
  add('allocation_used', "How much of an org's allocation is used.", byAllocation('used'));
  add('allocation_limit', "The size of an org's allocation.", byAllocation('max'));
  add(
    'allocation_age_seconds',
    "The age of the reading of an org's allocations.",
    orgs.map(({ id, name, readAt }) => [{ org_id: id, org_name: name }, seconds(readAt && now - readAt)]),
  );
  add(
    'open_alerts',
    'Alerts that have not cleared, by type.',
    alertTypes.map((type) => [{ type }, openAlerts.filter((open) => open === type).length]),
  );
  return { contentType: registry.contentType, text: await registry.metrics() };
}
