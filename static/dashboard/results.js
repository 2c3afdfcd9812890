/** The results page: live until a researcher asks for withheld p-values, and then frozen. */

import { repeat } from "./live.js";
import { showPanels } from "./panels.js";

const REFRESH_MS = 3_000;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

let shown = "";
let frozen = false;

/** @param {"GET" | "POST"} method */
function request(method) {
  const query = new URLSearchParams(location.search);
  query.set("shown", shown);
  return fetch(`${location.pathname}/panels?${query}`, { method, redirect: "error" });
}

/** @param {import("./panels.js").Panels & {tag: string}} panels */
function show(panels) {
  const first = !shown;
  shown = panels.tag;
  void showPanels(element("results"), panels);
  // The browser looked for the linked panel before it was there.
  if (first) unfold(location.hash)?.scrollIntoView();
}

/** @param {string} hash */
function unfold(hash) {
  const panel = document.getElementById(hash.slice(1));
  panel?.querySelector(".result-more")?.setAttribute("open", "");
  return panel;
}

function foldOrUnfoldAll() {
  const open = Boolean(element("results").querySelector(".result-more:not([open])"));
  for (const fold of element("results").querySelectorAll(".result-more")) {
    fold.toggleAttribute("open", open);
  }
}

async function refresh() {
  if (frozen) return;
  const reply = await request("GET").catch(() => null);
  const panels = reply?.status === 200 ? await reply.json().catch(() => null) : null;
  if (frozen) return;
  if (panels) show(panels);
  const current = panels || reply?.status === 204;
  element("results-status").textContent = current ? "" : "The results could not be fetched. Retrying…";
}

/** @param {HTMLButtonElement} button */
async function reveal(button) {
  if (frozen) return;
  frozen = button.disabled = true;
  const reply = await request("POST").catch(() => null);
  const panels = reply?.ok ? await reply.json().catch(() => null) : null;
  if (!panels) {
    frozen = button.disabled = false;
    element("results-status").textContent = "The p-values could not be fetched. Try again.";
    return;
  }
  show(panels);
  element("results-controls").removeAttribute("data-live");
  document.getElementById("results-withheld")?.remove();
  element("results-revealed").hidden = false;
  element("results-revealed").focus();
}

document.addEventListener("click", ({ target, detail }) => {
  if (target instanceof HTMLButtonElement && target.id === "reveal") void reveal(target);
  // The second half of a double click would undo the first.
  if (target instanceof HTMLButtonElement && target.id === "fold-all" && detail !== 2) foldOrUnfoldAll();
  // A second click on one link changes no hash.
  if (target instanceof HTMLAnchorElement && target.closest("#results")) unfold(target.hash);
});
addEventListener("hashchange", () => unfold(location.hash));

// The first answer may be the last results that the server worked out; the second is current.
await refresh();
await refresh();
repeat(refresh, REFRESH_MS);
