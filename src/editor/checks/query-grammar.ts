import type { Values } from '../../node-red/properties/readers.js';
import { salesforceQueryProperties } from '../../node-red/properties/salesforce-records.js';
import { withSampleValues } from '../../salesforce/soql/template.js';
import { soqlGrammar } from '../salesforce/grammar.js';

/** Only the editor checks a query's grammar, so that no query which Salesforce takes can stop a node. */
export function queryGrammarProblem(values: Values, askAgain: () => void): string | undefined {
  try {
    const template = salesforceQueryProperties.query(values);
    return template.length === 0 ? undefined : soqlGrammar(askAgain)?.(withSampleValues(template));
  } catch {
    // The query is a variable, or has a problem that its reader reports.
    return undefined;
  }
}
