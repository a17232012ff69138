import type { Form } from '../form.js';
import { placementsOf } from '../placements.js';
import { button } from '../widgets.js';
import { EventBrowser } from './browser.js';
import type { Opening } from './filter-bar.js';
import { text } from './parts.js';

export const browseAction = 'salesforce-boomi:browse-events';

const widestPixels = 1400;
let browser: EventBrowser | undefined;
let state: 'closed' | 'open' | 'closing' = 'closed';

/** Opens the event browser in a tray. Without a filter, it is as the user left it. */
export function openEventBrowser(filter?: Opening): void {
  if (state === 'closing') return;
  const shown = (browser ??= new EventBrowser(close));
  shown.start(filter);
  if (state === 'open') return shown.focus();
  state = 'open';
  RED.tray.show({
    title: text('title'),
    width: widestPixels,
    focusElement: false,
    buttons: [{ id: 'sfb-browser-close', class: 'primary', text: text('close'), click: () => close() }],
    open: (tray: JQuery) => {
      tray.addClass('sfb-tray').find('.red-ui-tray-body').append(shown.element);
      tray.find('.red-ui-tray-footer').append(shown.footer);
    },
    show: () => shown.focus(),
    close: () => {
      // Removing the tray would remove the handlers of all that is in it.
      shown.element.add(shown.footer).detach();
      shown.stop();
      state = 'closed';
    },
  });
}

function close(canvasId?: string): void {
  if (state !== 'open') return;
  state = 'closing';
  RED.tray.close(() => canvasId !== undefined && RED.view.reveal(canvasId));
}

/** For a source's dialog. A node in a subflow with several instances has several sources, so all are listed. */
export function addBrowseButton(form: Form): void {
  const placements = placementsOf(form.node);
  const open = (): void => openEventBrowser({ nodeId: placements.length === 1 ? placements[0]!.id : undefined });
  form
    .part('.sfb-open-browser')
    .append(button('list', text('open'), open).prop('disabled', !RED.user.hasPermission('flows.write')));
}
