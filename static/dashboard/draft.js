/** Keeps the settings form's unsaved contents in this tab, in case they never reach the server. */

const form = /** @type {HTMLFormElement} */ (document.getElementById("study-form"));
const offer = /** @type {HTMLFormElement | null} */ (document.getElementById("draft"));
const name = `draft ${offer?.dataset.owner}`;

export function keepDraft() {
  const fields = [...new FormData(form)].filter(([field]) => field !== "form_key");
  if (offer) sessionStorage.setItem(name, JSON.stringify(fields));
}

/** The server draws the form again from them, with the version that they were based on. */
export function offerDraft() {
  if (!offer) return;
  // After a save there is no draft, and after a refusal this page holds it.
  if ("saved" in offer.dataset || "unsaved" in form.dataset) sessionStorage.removeItem(name);
  const draft = sessionStorage.getItem(name);
  if (!draft) return;
  for (const [field, value] of JSON.parse(draft)) {
    offer.append(Object.assign(document.createElement("input"), { type: "hidden", name: field, value }));
  }
  offer.hidden = false;
  offer.addEventListener("reset", () => {
    sessionStorage.removeItem(name);
    offer.hidden = true;
  });
}
