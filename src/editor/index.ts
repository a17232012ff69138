/** What the nodes' HTML files use, as the global `salesforceBoomi`. */
import { addressIn } from './boomi/topics.js';
import browserStyles from './browser/browser.css';
import detailStyles from './browser/detail.css';
import { browseAction, openEventBrowser } from './browser/open.js';
import { addTriangle, markFields, watchForProblems } from './checks/marks.js';
import { addConnectionTest } from './connection-test.js';
import { boomiEnvironment } from './dialogs/boomi-environment.js';
import { boomiIn } from './dialogs/boomi-in.js';
import { boomiOut } from './dialogs/boomi-out.js';
import { eventMonitor } from './dialogs/event-monitor.js';
import { salesforceIn, saveSalesforceIn } from './dialogs/salesforce-in.js';
import { salesforceOrg } from './dialogs/salesforce-org.js';
import { salesforceOut } from './dialogs/salesforce-out.js';
import { salesforceQuery } from './dialogs/salesforce-query.js';
import { salesforceRequest } from './dialogs/salesforce-request.js';
import { salesforceWrite } from './dialogs/salesforce-write.js';
import { salesforceTable } from './dialogs/salesforce-table.js';
import formStyles from './form.css';
import { Form, openForm } from './form.js';
import pickerStyles from './picker.css';
import recordStyles from './records.css';
import { forgetCatalogue } from './salesforce/catalogue.js';
import { watchStartChanges } from './salesforce/start-changes.js';
import sidebarStyles from './sidebar/sidebar.css';
import { Sidebar } from './sidebar/sidebar.js';
import { completeTemplate } from './template.js';
import * as validators from './validators.js';
import { element } from './widgets.js';

let sidebar: Sidebar | undefined;

/** Node-RED gives the node as `this`. */
function dialog(prepare: (node: EditorNode) => unknown): (this: EditorNode) => void {
  return function () {
    prepare(this);
    const form = openForm(this);
    if (form) markFields(form);
  };
}

// Node-RED runs this script once for each HTML file that names it. Only the first run counts.
if (!window.salesforceBoomi) {
  element(
    'style',
    '',
    formStyles + pickerStyles + recordStyles + sidebarStyles + browserStyles + detailStyles,
  ).appendTo(document.head);
  RED.events.on('registry:node-type-added', completeTemplate);
  RED.events.on('registry:node-type-added', addTriangle);
  window.salesforceBoomi = {
    validators,
    boomiAccount: (url: unknown) => addressIn(url)?.account,
    labelStyle(this: EditorNode): string {
      return this.name ? 'node_label_italic' : '';
    },
    dialogs: {
      salesforceOrg: dialog(salesforceOrg),
      salesforceIn: dialog(salesforceIn),
      salesforceOut: dialog(salesforceOut),
      salesforceQuery: dialog(salesforceQuery),
      salesforceWrite: dialog(salesforceWrite),
      salesforceRequest: dialog(salesforceRequest),
      salesforceTable: dialog(salesforceTable),
      boomiEnvironment: dialog(boomiEnvironment),
      boomiIn: dialog(boomiIn),
      boomiOut: dialog(boomiOut),
      eventMonitor: dialog(eventMonitor),
      eventStore: dialog((node) => addConnectionTest(new Form(node), 'store/test')),
      plain: dialog((node) => new Form(node)),
    },
    saveSalesforceIn,
    addToEditor(): void {
      sidebar = new Sidebar();
      RED.actions.add(browseAction, () => openEventBrowser());
      watchStartChanges('on');
      watchForProblems('on');
      // A deploy can create and change PushTopics.
      RED.events.on('deploy', forgetCatalogue);
    },
    removeFromEditor(): void {
      sidebar?.remove();
      RED.actions.remove(browseAction);
      watchStartChanges('off');
      watchForProblems('off');
      RED.events.off('deploy', forgetCatalogue);
    },
  };
}
