/** A node's `pushTopic` as the editor has it, where any value may still be a `${VAR}`. */
import {
  type Grammar,
  notifyForFieldsOptions,
  type PushTopicDefinition,
  pushTopicProblems,
} from '../../salesforce/push-topic-rules.js';
import { isVariable } from '../form.js';

export const operationNames = ['create', 'update', 'delete', 'undelete'] as const;

type Operations<Value> = Record<(typeof operationNames)[number], Value>;

export interface Definition extends Omit<PushTopicDefinition, 'operations'> {
  operations: Operations<boolean | string>;
}

export const blank: Definition = {
  name: '',
  query: '',
  operations: { create: true, update: true, delete: true, undelete: true },
  notifyForFields: 'Referenced',
};

export function mapOperations<Value>(valueOf: (name: keyof Operations<Value>) => Value): Operations<Value> {
  return Object.fromEntries(operationNames.map((name) => [name, valueOf(name)])) as Operations<Value>;
}

/** Reads a flow written elsewhere as the runtime does: defaults for what is missing, and words in any letter case. */
export function savedPushTopic(node: Record<string, unknown>): Definition | undefined {
  const saved = node.pushTopic as Partial<Definition> | null | undefined;
  if (!saved) return undefined;
  const operations = mapOperations((name) => {
    const given = String(saved.operations?.[name] ?? true).trim();
    return isVariable(given) ? given : given.toLowerCase() === 'true';
  });
  const given = String(saved.notifyForFields || blank.notifyForFields).trim();
  const notifyForFields =
    notifyForFieldsOptions.find((option) => option.toLowerCase() === given.toLowerCase()) ?? given;
  return { ...blank, ...saved, operations, notifyForFields };
}

/** A value from the environment is known only at run time. */
export function knownProblems(
  definition: Definition,
  grammar: Grammar | undefined,
): ReturnType<typeof pushTopicProblems> {
  const operations = mapOperations((name) => definition.operations[name] !== false);
  return pushTopicProblems({ ...definition, operations }, grammar).filter(
    ({ field }) => field === 'operations' || !isVariable(definition[field]),
  );
}
