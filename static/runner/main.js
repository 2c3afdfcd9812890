/** Starts the participant's page. */

import { Api } from "./api.js";
import { enrol, findSession } from "./arrival.js";
import { Clock } from "./clock.js";
import { Outbox } from "./outbox.js";
import { runSession } from "./run.js";
import { finishForOthers } from "./saving.js";
import { showLoading, stopWith } from "./screens.js";
import { Shell } from "./shell.js";
import { Store } from "./storage.js";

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

/** One failed request is not worth a participant's attention. */
const FAILURES_BEFORE_NOTICE = 3;

/** @param {Page} page */
function followTrouble({ api, shell, store }) {
  const update = () => {
    const cutOff = api.failures >= FAILURES_BEFORE_NOTICE;
    const cutOffKey = shell.stage.isConnected ? "notice_offline" : "notice_reconnecting";
    shell.notify(cutOff ? cutOffKey : store.durable ? null : "notice_no_storage");
  };
  for (const source of [api, store]) source.addEventListener("change", update);
  update();
}

/** @type {Entry} */
const entry = JSON.parse(document.getElementById("entry")?.textContent ?? "");
const shell = new Shell(entry.script);
showLoading(shell);

// A page woken from the back-forward cache has missed whatever happened meanwhile.
addEventListener("pageshow", (event) => event.persisted && location.reload());
// Pasting a researcher's link into this tab changes the fragment only.
addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());

try {
  const api = new Api();
  const store = await Store.open();
  const page = { entry, shell, api, store, outbox: new Outbox(store, api), clock: new Clock() };
  followTrouble(page);
  await page.outbox.load();
  const found = await findSession(page);
  finishForOthers(page, found);
  const token = found ?? (await enrol(page));
  if (token) await runSession(page, token);
} catch (error) {
  console.error(error);
  const detail = error instanceof Error ? error.message : String(error);
  stopWith(shell, "error", { detail, reloadKey: "reload" });
}
