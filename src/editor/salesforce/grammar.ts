/** The SOQL parser is four times the size of all other editor code, so it is fetched only once a query is to be checked. */
import type { Grammar } from '../../salesforce/push-topic-rules.js';

type Parser = typeof import('../../salesforce/soql/parse.js');

const address = new URL('soql.js', (document.currentScript as HTMLScriptElement).src).href;
let loading: Promise<Parser> | undefined;
let loaded: Grammar | undefined;

/** Undefined until the parser is there. In that case `askAgain` is called once it is. */
export function soqlGrammar(askAgain: () => void): Grammar | undefined {
  if (loaded) return loaded;
  loading ??= import(address) as Promise<Parser>;
  loading.then(
    ({ soqlProblem }) => {
      loaded = soqlProblem;
      askAgain();
    },
    () => (loading = undefined),
  );
  return undefined;
}
