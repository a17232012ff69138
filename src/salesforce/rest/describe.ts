import type { DescribeSObjectResult } from 'jsforce';
import { malformedReply } from './rest-fault.js';

export type Description = DescribeSObjectResult;
export type FieldDescription = Description['fields'][number];

export function descriptionIn(body: unknown, path: string): Description {
  const fields = (body as { fields?: (Partial<FieldDescription> | null)[] } | undefined)?.fields;
  const wellFormed =
    Array.isArray(fields) && fields.every((field) => typeof field?.name === 'string' && typeof field.type === 'string');
  if (!wellFormed) throw malformedReply(path);
  return body as Description;
}
