import { type AnyNode, parse } from 'acorn';
import { ancestor } from 'acorn-walk';

/** Array methods call back before they return. */
const immediateCallers = /^(forEach|map|flatMap|filter|reduce|reduceRight|some|every|find\w*|sort|replace\w*)$/;

/**
 * Whether a Function node's code can send or report an error after it has returned. Node-RED calls `done` on return
 * unless the code calls `node.done()` itself, so such a node says that it is finished before it is.
 */
export function actsAfterReturning(code: string): boolean {
  let late = false;
  let callsDone = false;
  try {
    ancestor(parse(`async function body() {${code}\n}`, { ecmaVersion: 'latest' }), {
      MemberExpression({ object, property }, _state, ancestors) {
        if (object.type !== 'Identifier' || object.name !== 'node' || property.type !== 'Identifier') return;
        if (property.name === 'done') callsDone = true;
        // The first two ancestors are the program and the wrapper.
        if (property.name === 'send' || property.name === 'error') late ||= runsLater(ancestors.slice(2));
      },
    });
  } catch {
    // Code that does not parse does not run either.
    return false;
  }
  return late && !(callsDone && /node\.done\s*\(\s*\)/.test(code));
}

function runsLater(ancestors: AnyNode[]): boolean {
  const outermost = ancestors.findIndex(
    (node, index) => node.type.includes('Function') && !runsAtOnce(node, ancestors[index - 1]),
  );
  const isWaitedFor = ancestors
    .slice(0, outermost)
    .some(({ type }) => type === 'AwaitExpression' || type === 'ReturnStatement');
  return outermost >= 0 && !isWaitedFor;
}

function runsAtOnce(callback: AnyNode, parent: AnyNode | undefined): boolean {
  if (('async' in callback && callback.async) || parent?.type !== 'CallExpression') return false;
  const { callee } = parent;
  return (
    callee.type === 'MemberExpression' &&
    callee.property.type === 'Identifier' &&
    immediateCallers.test(callee.property.name)
  );
}
