/**
 * What has become of one event in one source or output.
 *
 * - `waiting`: not sent into the flow yet.
 * - `working`: in the flow.
 * - `retrying`: a message of it has failed, and waits at that node for its next try.
 * - `parked`: it keeps failing where others pass. It is tried after an hour, and then daily.
 * - `unconfirmed`: a node has taken it and not said what became of it.
 * - `caught`: a Catch node has handled its error.
 * - `skipped`: a person gave it up.
 */
export type Outcome = 'waiting' | 'working' | 'retrying' | 'parked' | 'unconfirmed' | 'caught' | 'skipped' | 'done';
