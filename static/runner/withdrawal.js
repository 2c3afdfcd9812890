/** Withdrawing, which is open from consent onwards: offline, at a dead end and after finishing. */

import { UNKNOWN_TOKEN, readSession, refusedWith } from "./api.js";
import { button, html } from "./dom.js";
import { stopAt } from "./exits.js";
import { choose } from "./input.js";
import { actions, spinner } from "./screens.js";

/** @import { Page } from "./main.js" */
/** @import { SessionState } from "./messages.js" */

const STILL_PAID = { study: "withdraw_still_paid", visit: "withdraw_visit_still_paid" };

/**
 * Once confirmed, the wish is stored and the answers are gone from this browser, so that closing
 * the tab undoes nothing.
 *
 * @param {Page} page
 * @param {string} token
 * @param {() => SessionState} latestState
 */
export async function offerWithdrawal({ clock, outbox, shell, store }, token, latestState) {
  const { texts } = shell;
  shell.withdraw.hidden = false;
  for (let confirmed = false; !confirmed;) {
    await choose([{ value: null, button: shell.withdraw }]);
    const cancel = button(texts.plain("withdraw_cancel"), "secondary");
    const confirm = button(texts.plain("withdraw_confirm"));
    confirm.classList.add("danger");
    const { earned } = latestState();
    const dialog = html(
      "dialog",
      { "aria-label": texts.plain("withdraw"), class: "card" },
      texts.page("withdraw_page"),
      earned && html("p", {}, texts.plain(STILL_PAID[earned])),
      actions(cancel, confirm),
    );
    document.body.append(dialog);
    dialog.showModal();
    cancel.focus();
    clock.setPaused("withdraw_dialog", true);
    const escaped = new Promise((resolve) => dialog.addEventListener("close", resolve));
    const options = [cancel, confirm].map((each) => ({ value: each === confirm, button: each }));
    confirmed = await Promise.race([
      choose(options).then(({ value }) => value),
      escaped.then(() => false),
    ]);
    dialog.close();
    dialog.remove();
    // Otherwise the task's next Enter would open the dialog again.
    if (shell.stage.isConnected) shell.withdraw.blur();
    clock.setPaused("withdraw_dialog", false);
  }
  store.put(`withdrawal/${token}/`, token);
  outbox.erase(token);
}

/**
 * For anyone who confirmed and left before the server had heard.
 *
 * @param {Page} page
 */
export function resumeWithdrawals(page) {
  for (const token of page.store.list("withdrawal/")) {
    page.outbox.erase(token);
    // After a refusal the wish is kept, and tried again at the next page load.
    sendWithdrawal(page, token).catch(console.error);
  }
}

/**
 * @param {Page} page
 * @param {string} token
 */
export async function leaveErased(page, token) {
  const { api, entry, shell, store } = page;
  shell.withdraw.hidden = true;
  shell.stop("withdrawing", spinner(), shell.texts.page("withdrawing_page"));
  if (store.get(`withdrawal/${token}/`)) await sendWithdrawal(page, token);
  const state = await readSession(api, token);
  const detail = state?.earned ? shell.texts.plain(STILL_PAID[state.earned]) : undefined;
  stopAt(page, "exit_withdrawn", { exit: state?.exit ?? entry.exits.withdrawn, detail });
}

/**
 * @param {Page} page
 * @param {string} token
 */
async function sendWithdrawal({ api, store }, token) {
  try {
    await api.request("/api/session/withdraw", { token, body: {}, keepalive: true });
  } catch (error) {
    // A session that the server does not have needs no erasing.
    if (!refusedWith(error, UNKNOWN_TOKEN)) throw error;
  }
  store.remove(`withdrawal/${token}/`);
}
