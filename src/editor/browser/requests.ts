import type * as Api from '../../core/browse/api.js';
import { ask } from '../admin.js';

type Answers = Record<Api.Change, Api.ChangeAnswer> & {
  search: Api.SearchAnswer;
  show: Api.ShowAnswer;
  count: Api.CountAnswer;
  download: Api.DownloadAnswer;
  play: { count: number };
};

/** Aborting also stops the search in the runtime. */
export function request<Action extends keyof Answers>(
  action: Action,
  more: object,
  signal?: AbortSignal,
): Promise<Answers[Action]> {
  return ask('events', { action, ...more }, signal);
}
