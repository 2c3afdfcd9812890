/** What every dashboard page does: local times, copying, sending forms, and staying current. */

import { watchDownloads } from "./downloads.js";
import { watchForms } from "./forms.js";
import { keepCurrent, repeat } from "./live.js";
import { localiseTimes } from "./times.js";

const WORKER_CHECK_MS = 10_000;
const COPIED_MS = 1_500;

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement && target.matches("[data-copy]"))) return;
  const text = /** @type {Element} */ (target.previousElementSibling);
  // Over plain HTTP there is no clipboard to write to, and the selection has to do.
  getSelection()?.selectAllChildren(text);
  if (!isSecureContext) return;
  await navigator.clipboard.writeText(text.textContent ?? "");
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), COPIED_MS);
});

/** @returns {Promise<string | null>} */
async function serverProblem() {
  try {
    const reply = await fetch("/api/worker");
    if (reply.status === 401) return "You are signed out, so this page is no longer current.";
    const { problem, detail } = await reply.json();
    return reply.ok ? problem : detail;
  } catch {
    return "The server is not answering, so this page may be out of date.";
  }
}

const banner = document.getElementById("server-banner");
if (banner) {
  const check = async () => {
    const problem = (await serverProblem()) ?? "";
    if (banner.textContent !== problem) banner.textContent = problem;
    banner.hidden = !problem;
  };
  void check();
  repeat(check, WORKER_CHECK_MS);
}

// A draft of a study's settings may hold the recruiter's secrets.
for (const form of document.querySelectorAll("#sign-out, [data-signs-out]")) {
  form.addEventListener("submit", () => sessionStorage.clear());
}

watchForms();
watchDownloads();
localiseTimes(document);
keepCurrent();
