/** Starts the participant's page, once `boot.js` has found that the browser can run it. */

import { Api, networkErrors } from "./api.js";
import { arrive } from "./arrival.js";
import { watchAttention } from "./attention.js";
import { Clock } from "./clock.js";
import { stopAtError } from "./exits.js";
import { Outbox } from "./outbox.js";
import { runSession } from "./run.js";
import { finishForOthers } from "./saving.js";
import { showLoading } from "./screens.js";
import { Shell } from "./shell.js";
import { Store } from "./storage.js";
import { resumeWithdrawals } from "./withdrawal.js";

/** @import { Entry } from "./messages.js" */

/**
 * @typedef {object} Page
 * @property {Entry} entry
 * @property {Shell} shell
 * @property {Api} api
 * @property {Store} store
 * @property {Outbox} outbox
 * @property {Clock} clock
 */

/** @param {Page} page */
function followTrouble({ api, shell, store }) {
  const update = () => {
    const cutOffKey = shell.stage.isConnected ? "notice_offline" : "notice_reconnecting";
    shell.notify(api.cutOff ? cutOffKey : store.durable ? null : "notice_no_storage");
  };
  for (const source of [api, store]) source.addEventListener("change", update);
  update();
}

/**
 * A mistake in our code, or in a task's, must not leave a page that seems to hang. One in a
 * browser extension is no reason to stop.
 *
 * @param {Page} page
 */
function followErrors(page) {
  /** @type {(error: any) => void} */
  const stopIfOurs = (error) => {
    const ours = String(error?.stack).includes(`${location.origin}/static/`);
    if (ours && !networkErrors.has(error) && !page.shell.stopped.aborted) stopAtError(page, error);
  };
  addEventListener("error", (event) => stopIfOurs(event.error));
  addEventListener("unhandledrejection", (event) => stopIfOurs(event.reason));
}

/** @type {Entry} */
const entry = JSON.parse(document.getElementById("entry")?.textContent ?? "");
const shell = new Shell(entry.script);
showLoading(shell);

// A page woken from the back-forward cache has missed whatever happened meanwhile.
addEventListener("pageshow", (event) => event.persisted && location.reload());
// Pasting a researcher's link into this tab, or going back from one, changes the fragment only.
addEventListener("popstate", () => location.reload());

const store = new Store();
store.restore().then(async () => {
  const api = new Api();
  const page = { entry, shell, api, store, outbox: new Outbox(store, api), clock: new Clock() };
  followErrors(page);
  try {
    followTrouble(page);
    watchAttention(page);
    resumeWithdrawals(page);
    page.outbox.drain();
    finishForOthers(page);
    const token = await arrive(page);
    if (token) await runSession(page, token);
  } catch (error) {
    stopAtError(page, error);
  }
});
