/** Keeps a session's page level with its trials and twins. */

import { updateRegions } from "./live.js";
import { showPanels } from "./panels.js";

const RETRY_MS = 5_000;

const panels = /** @type {HTMLElement} */ (document.getElementById("panels"));
/** @type {EventSource | undefined} */
let stream;

/** A browser opens only a few connections to one server, so a hidden tab gives its own back. */
function listenWhileVisible() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(panels.dataset.stream ?? "");
  stream.addEventListener("message", async ({ data }) => {
    const update = JSON.parse(data);
    updateRegions(update.regions);
    await showPanels(panels, update.panels);
    panels.dataset.twinTrials = update.twin_trials;
  });
  stream.addEventListener("error", ({ target }) => {
    // It reconnects by itself after a broken connection, but not after a proxy's error page.
    if (stream?.readyState !== EventSource.CLOSED) return;
    setTimeout(() => stream === target && listenWhileVisible(), RETRY_MS);
  });
}

document.addEventListener("visibilitychange", listenWhileVisible);
listenWhileVisible();
