/** Withdrawing, which is open from consent onwards and after finishing too. */

import { ERASED, refusedWith } from "./api.js";
import { button, html } from "./dom.js";
import { actions, spinner } from "./screens.js";

/** @import { Page } from "./main.js" */
/** @import { Exit } from "./messages.js" */

/**
 * @param {Page} page
 * @returns {Promise<void>} Resolves when they have asked to withdraw, and confirmed it.
 */
export function awaitWithdrawal({ clock, shell }) {
  const { texts } = shell;
  const cancel = button(texts.plain("withdraw_cancel"), "secondary");
  const confirm = button(texts.plain("withdraw_confirm"));
  confirm.classList.add("danger");
  cancel.autofocus = true;
  const label = { "aria-label": texts.plain("withdraw"), class: "card" };
  const dialog = html("dialog", label, texts.page("withdraw_page"), actions(cancel, confirm));
  document.body.append(dialog);

  shell.withdraw.hidden = false;
  shell.withdraw.addEventListener("click", () => {
    clock.setPaused("dialog", true);
    dialog.showModal();
  });
  dialog.addEventListener("close", () => {
    clock.setPaused("dialog", false);
    // Otherwise the task's next Enter would open the dialog again.
    if (shell.stage.isConnected) shell.withdraw.blur();
  });
  cancel.addEventListener("click", () => dialog.close());
  return new Promise((resolve) => confirm.addEventListener("click", () => resolve()));
}

/**
 * @param {Page} page
 * @param {string} token
 * @returns {Promise<Exit | null>}
 */
export async function withdraw({ api, shell }, token) {
  shell.stop("withdrawing", spinner(), shell.texts.page("withdrawing_page"));
  try {
    return (await api.request("/api/session/withdraw", { token, body: {} })).exit;
  } catch (error) {
    if (refusedWith(error, ERASED)) return null;
    throw error;
  }
}
