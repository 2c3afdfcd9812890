/** Shows the panels of a sweep or a plan, once the page's live part says where they are. */

import { repeat } from "./live.js";
import { showPanels } from "./panels.js";

const LOOK_MS = 300;
const RETRY_MS = 3_000;

const container = /** @type {HTMLElement} */ (document.getElementById("panels"));
const status = /** @type {HTMLElement} */ (document.getElementById("panels-status"));

let shown = "";

async function refresh() {
  const url = document.querySelector("[data-panels]")?.getAttribute("data-panels");
  if (!url || url === shown) return;
  status.textContent ||= "Drawing the figures…";
  const reply = await fetch(url, { redirect: "error" }).catch(() => null);
  const panels = reply?.ok ? await reply.json().catch(() => null) : null;
  if (!panels) {
    status.textContent = "The figures could not be fetched. Retrying…";
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    return;
  }
  shown = url;
  status.textContent = "";
  await showPanels(container, panels);
}

await refresh();
repeat(refresh, LOOK_MS);
