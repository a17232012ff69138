/**
 * The name by which SOQL selects one part of a compound field: `BillingAddress` and `City` give `BillingCity`.
 * Undefined where no rule is known, as for `EventLocation`, whose parts keep the whole name in front.
 */
export function partName(compound: string, part: string): string | undefined {
  if (compound.endsWith('__c')) return `${compound.slice(0, -1)}${part}__s`;
  // A contact's custom field, as a person account shows it.
  if (compound.endsWith('__pc')) return `${compound.slice(0, -2)}${part}__ps`;
  if (compound.endsWith('Address')) return compound.slice(0, -'Address'.length) + part;
  if (compound === 'Name') return part;
  return compound === 'LastKnownLocation' ? `LastKnown${part}` : undefined;
}
