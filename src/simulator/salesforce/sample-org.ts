import { salesforceAccount } from '../sample-accounts.js';
import type { Field } from './definition.js';
import type { Org } from './org.js';

const flag = (name: string): Field => ({ name, type: 'boolean', defaultValue: true });
const externalId = (name: string): Field => ({ name, type: 'string', length: 40, externalId: true, unique: true });
const accountId: Field = { name: 'AccountId', type: 'reference', referenceTo: 'Account' };
const ownerId: Field = { name: 'OwnerId', type: 'reference', referenceTo: 'User', required: true };

function defineSetupObjects({ catalogue }: Org): void {
  const pushTopic: Field[] = [
    { name: 'Name', type: 'string', length: 25, required: true },
    { name: 'Query', type: 'string', length: 1300, required: true },
    { name: 'ApiVersion', type: 'double', required: true },
    { name: 'Description', type: 'string', length: 400 },
    { name: 'NotifyForFields', type: 'picklist', defaultValue: 'Referenced' },
    ...['Create', 'Update', 'Delete', 'Undelete'].map((operation) => flag(`NotifyForOperation${operation}`)),
    flag('IsActive'),
  ];
  const streamingChannel: Field[] = [
    { name: 'Name', type: 'string', length: 80, required: true },
    { name: 'Description', type: 'string' },
  ];
  const channel: Field[] = [
    { name: 'DeveloperName', type: 'string', required: true },
    { name: 'NamespacePrefix', type: 'string' },
    { name: 'ChannelType', type: 'picklist', required: true },
    { name: 'MasterLabel', type: 'string' },
  ];
  const member: Field[] = [
    { name: 'DeveloperName', type: 'string', required: true },
    { name: 'EventChannel', type: 'picklist', required: true },
    { name: 'SelectedEntity', type: 'picklist', required: true },
    { name: 'FilterExpression', type: 'longtext' },
    { name: 'EnrichedFields', type: 'longtext' },
  ];
  const user: Field[] = [
    { name: 'Username', type: 'string', externalId: true },
    { name: 'Name', type: 'string' },
    { name: 'Email', type: 'email', externalId: true },
  ];
  catalogue.define('PushTopic', 'setup', pushTopic, '0IF');
  catalogue.define('StreamingChannel', 'setup', streamingChannel, '0M6');
  catalogue.define('PlatformEventChannel', 'tooling', channel, '0YL');
  catalogue.define('PlatformEventChannelMember', 'tooling', member, '0v8');
  catalogue.define('Organization', 'setup', [{ name: 'Name', type: 'string' }], '00D');
  catalogue.define('User', 'setup', user, '005');
}

const account: Field[] = [
  { name: 'Name', type: 'string', required: true },
  { name: 'Type', type: 'picklist' },
  { name: 'ParentId', type: 'reference', referenceTo: 'Account' },
  { name: 'BillingAddress', type: 'address' },
  { name: 'ShippingAddress', type: 'address' },
  { name: 'Phone', type: 'phone' },
  { name: 'Fax', type: 'phone' },
  { name: 'AccountNumber', type: 'string', length: 40 },
  { name: 'Website', type: 'url' },
  { name: 'Industry', type: 'picklist' },
  { name: 'AnnualRevenue', type: 'currency' },
  { name: 'NumberOfEmployees', type: 'int' },
  { name: 'Description', type: 'longtext', length: 32_000 },
  { name: 'Rating', type: 'picklist' },
];
const contact: Field[] = [
  accountId,
  { name: 'Name', type: 'personName' },
  { name: 'MailingAddress', type: 'address' },
  { name: 'Phone', type: 'phone' },
  { name: 'Email', type: 'email' },
  { name: 'Title', type: 'string', length: 128 },
  { name: 'Birthdate', type: 'date' },
  { name: 'Description', type: 'longtext', length: 32_000 },
];
const opportunity: Field[] = [
  accountId,
  { name: 'Name', type: 'string', length: 120, required: true },
  { name: 'StageName', type: 'picklist', defaultValue: 'Prospecting' },
  { name: 'Amount', type: 'currency' },
  { name: 'Probability', type: 'percent' },
  { name: 'CloseDate', type: 'date' },
  { name: 'Description', type: 'longtext', length: 32_000 },
];
const supportCase: Field[] = [
  accountId,
  { name: 'Subject', type: 'string' },
  { name: 'Status', type: 'picklist', defaultValue: 'New' },
  { name: 'Priority', type: 'picklist' },
  { name: 'IsEscalated', type: 'boolean' },
  { name: 'Description', type: 'longtext', length: 32_000 },
];
const lead: Field[] = [
  { name: 'Name', type: 'personName' },
  { name: 'Company', type: 'string' },
  { name: 'Email', type: 'email' },
];
const store: Field[] = [
  { name: 'Name', type: 'string', length: 80 },
  { name: 'Site__c', type: 'location' },
  { name: 'Notes__c', type: 'longtext' },
  { name: 'Opened__c', type: 'date' },
  { name: 'Inspected__c', type: 'datetime' },
  { name: 'Opens_At__c', type: 'time' },
  { name: 'Area__c', type: 'double' },
  { name: 'Active__c', type: 'boolean' },
];
const order: Field[] = [
  { name: 'Order_Number__c', type: 'string', length: 20, required: true },
  { name: 'Amount__c', type: 'double', precision: 18, scale: 2 },
  { name: 'Quantity__c', type: 'double', precision: 9, scale: 0 },
  { name: 'Note__c', type: 'string' },
  { name: 'Details__c', type: 'longtext' },
  { name: 'Due__c', type: 'date' },
  { name: 'Placed__c', type: 'datetime' },
  { name: 'Rush__c', type: 'boolean' },
];
const orderRecord: Field[] = [
  { name: 'Name', type: 'string', length: 80 },
  ownerId,
  externalId('Order_Number__c'),
  { name: 'Account__c', type: 'reference', referenceTo: 'Account' },
  { name: 'Status__c', type: 'picklist', defaultValue: 'New' },
  { name: 'Amount__c', type: 'currency', precision: 18, scale: 2 },
  { name: 'Due__c', type: 'date' },
  { name: 'Note__c', type: 'string' },
];
const lowInk: Field[] = [
  { name: 'Model__c', type: 'string' },
  { name: 'Level__c', type: 'double' },
];

/** What every simulated org starts with. It has no business records. */
export function furnish(org: Org): void {
  defineSetupObjects(org);
  org.define('Account', [...account, ownerId, externalId('External_Id__c')], { keyPrefix: '001' });
  org.define('Contact', [...contact, ownerId, externalId('External_Id__c')], { keyPrefix: '003' });
  org.define('Opportunity', [...opportunity, ownerId], { keyPrefix: '006' });
  org.define('Case', [...supportCase, ownerId], { keyPrefix: '500' });
  org.define('Lead', [...lead, ownerId], { keyPrefix: '00Q', capture: false });
  org.define('Store__c', store);
  org.define('Order__e', order);
  org.define('Low_Ink__e', lowInk);

  org.seed('Organization', 1, () => ({ Id: org.id, Name: 'Simulated Org' }));
  const users = [
    { Name: 'Integration User', Username: salesforceAccount.username },
    { Name: 'Sales User', Username: 'sales@simulator.example' },
  ];
  org.seed('User', users.length, (index) => ({ ...users[index], Email: users[index]!.Username }));
  const Query = 'SELECT Id, Name, Phone, Industry, BillingCity FROM Account';
  org.create('PushTopic', { Name: 'Accounts', Query, ApiVersion: 68 });
  org.create('StreamingChannel', { Name: '/u/alerts' });
  org.createChannel('/event/Orders__chn');
  org.addToChannel('Orders__chn', 'Order__e');
  org.addToChannel('Orders__chn', 'Low_Ink__e');
  org.createChannel('/data/Sales__chn');
  org.addToChannel('Sales__chn', 'Account', { enrichedFields: ['Industry'] });
  org.addToChannel('Sales__chn', 'Opportunity', { enrichedFields: ['StageName'] });

  // Stored journals hold the key prefixes above, and channel members with the ids that come next. Add only below.
  org.catalogue.table('PlatformEventChannelMember').size = 100;
  org.define('Order__c', orderRecord, { keyPrefix: 'a0O' });
  const permissions = Object.keys(org.permissions).map((name): Field => ({ name, type: 'boolean', readOnly: true }));
  org.catalogue.define('UserPermissionAccess', 'setup', permissions, '0Up');
  org.seed('UserPermissionAccess', 1, () => org.permissions);
}
