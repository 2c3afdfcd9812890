/** Which of a browser's tabs has a session. */

import { stopAt } from "./exits.js";

/** @import { Page } from "./main.js" */

/**
 * The newest tab has a session, unless an older one keeps it. Older ones stop, and go on sending
 * what they hold.
 *
 * @param {Page} page
 */
export function followTabs(page) {
  const tabs = new BroadcastChannel("yoked");
  const claimed = new Set();
  tabs.onmessage = ({ data }) => {
    if (!claimed.has(data) || page.shell.stopped.aborted) return;
    stopAt(page, "other_tab", { reloadKey: "other_tab_continue", exit: null });
  };
  return {
    /**
     * @param {string} name
     * @returns {Promise<boolean>} False if another tab keeps the session, and this one stops.
     */
    async claim(name) {
      const locks = await navigator.locks?.query().catch(() => null);
      if (locks?.held?.some((lock) => lock.name === name)) {
        stopAt(page, "kept_in_other_tab", { reloadKey: "reload", exit: null });
        return false;
      }
      claimed.add(name);
      if (!page.shell.stopped.aborted) tabs.postMessage(name);
      return true;
    },
    close: () => tabs.close(),
  };
}

/**
 * For a task that no other tab could resume. Browsers have no locks over plain HTTP, or where
 * storage is blocked.
 *
 * @param {string[]} names Those by which the session was claimed.
 * @param {AbortSignal} until
 */
export function keepSessionHere(names, until) {
  const over = new Promise((resolve) => until.addEventListener("abort", resolve));
  for (const name of names) navigator.locks?.request(name, () => over).catch(() => {});
}
