import { messageOf } from '../../core/faults.js';
import { RestFault } from '../rest/rest-fault.js';
import { judgeRequest } from '../rest/status-codes.js';

/** An error as a dialog shows it. The status, path and code of a refused call are for logs. */
export function explain(error: unknown): string {
  if (!(error instanceof RestFault) || error.status === 401) return messageOf(error);
  const said = error.errors[0]?.message.slice(0, 500) ?? '';
  const { kind, advice } = judgeRequest(error.status, error.code, said);
  const refusal = kind === 'passing' ? 'Salesforce is not available just now.' : 'Salesforce refused this.';
  return [refusal, advice, said && `It says: "${said}"`].filter(Boolean).join(' ');
}

/** For a `catch`: gives one of Salesforce's error codes the meaning that it has for this call. */
export function meaning(codes: RegExp, message: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof RestFault && codes.test(error.code) ? new Error(message) : (error as Error);
  };
}
