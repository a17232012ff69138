/** The name by which SOQL selects one part of a compound field: `BillingAddress` and `City` give `BillingCity`. */
export function partName(compound: string, part: string): string {
  if (compound.endsWith('__c')) return `${compound.slice(0, -1)}${part}__s`;
  // A contact's custom field, as a person account shows it.
  if (compound.endsWith('__pc')) return `${compound.slice(0, -2)}${part}__ps`;
  for (const kind of ['Address', 'Name', 'Location']) {
    if (compound.endsWith(kind)) return compound.slice(0, -kind.length) + part;
  }
  return compound + part;
}
