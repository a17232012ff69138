// Runs in the demo's editor page, and brings the events sidebar into view.
/* global RED */
RED.events.on('flows:loaded', () => setTimeout(() => RED.sidebar.show('salesforce-boomi')));
