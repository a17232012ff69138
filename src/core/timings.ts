/** Every wait, in milliseconds. `salesforceBoomi.timings` in Node-RED's settings file overrides any of them. */
export const defaultTimings = {
  /** Back-off starts here and doubles. */
  retryFirstMs: 250,
  retryLongestMs: 60_000,
  /** Between tries while a setting or right is wrong. */
  retrySlowMs: 60_000,
  /** Between tries while an allocation is used up. */
  retryQuotaMs: 300_000,
  /** An ordinary request that takes longer has failed. */
  requestMs: 60_000,
  /** Events and checkpoints wait no longer than this before their write starts. */
  saveMs: 100,
  /** Between rounds of deleting old events from the journal. */
  pruneMs: 10_000,
  statusMs: 1000,

  /** A message in a node that has no `done` counts as worked on for this long, and is then unconfirmed. */
  silentNodeMs: 5000,
  /** The same for a Function that uses `node.done()`. */
  functionDoneMs: 60_000,
  /** An unconfirmed message is confirmed this long after its node has sent a later one. */
  lateErrorMs: 60_000,
  /** A node that has lost its state gets unconfirmed messages up to this age again. */
  unconfirmedMs: 86_400_000,
  /** A node that holds an event for this long has lost it. Also the wait for a manual acknowledgement. */
  holdMs: 300_000,
  /** A deploy waits this long for the nodes that it stops to finish their messages. */
  drainMs: 2000,
  /** A parked event is tried again after this long, and then at the second interval. */
  parkedFirstMs: 3_600_000,
  parkedAgainMs: 86_400_000,
  /** A window that has not moved for this long is reported as stalled. */
  stalledMs: 30_000,

  /** An alert clears once its cause has been gone for this long. */
  alertClearMs: 10_000,
  /** An open alert about parked events is sent again, if there are more, no more often than this. */
  alertAgainMs: 3_600_000,

  /** A subscription that has received nothing for this long has caught up. */
  caughtUpMs: 2000,
  /** Salesforce holds an idle CometD poll for 110 s. */
  cometdSilenceMs: 125_000,
  /** Salesforce drops a CometD client that does not poll within 40 s, so a full journal lets go before that. */
  cometdLingerMs: 20_000,
  /** Pub/Sub sends a keepalive within 270 s. */
  pubsubSilenceMs: 300_000,
  /** How far before a saved time a search for events or changed records starts. */
  timeMarginMs: 120_000,
  /** A row can become visible to queries this long after its SystemModstamp. */
  stampMarginMs: 900_000,
  /** Queries may lag this far behind events, so a record is not read sooner after its change. */
  visibleMs: 1000,
  /** Pub/Sub that has worked may be unreachable for this long before `auto` moves to CometD. */
  fallbackMs: 3_600_000,
  /** Between readings of the org's allocations. */
  limitsMs: 900_000,
  /** How long a definition (describe, schema, topic list) is trusted. */
  definitionMs: 300_000,

  /** A browser sign-in is renewed at this age even if its token still works, since an idle refresh token can expire. */
  keepSignInMs: 604_800_000,
  /** A browser sign-in must be finished within this time. */
  signInMs: 600_000,

  /** A lease in the database lasts this long without renewal. */
  leaseMs: 6000,
};

export type Timings = Readonly<typeof defaultTimings>;
