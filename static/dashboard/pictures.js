/** The form of a study's pictures: counts those chosen, and asks before unsaved changes are left. */

const form = /** @type {HTMLFormElement} */ (document.getElementById("pictures-form"));
const CHOSEN = '.card:has([name^="in_trials:"]:checked):not(:has([name^="removed:"]:checked))';

form.addEventListener("input", () => {
  form.toggleAttribute("data-unsaved", true);
  document.getElementById("chosen")?.replaceChildren(String(form.querySelectorAll(CHOSEN).length));
});
form.addEventListener("submit", () => form.removeAttribute("data-unsaved"));
addEventListener("beforeunload", (event) => {
  if (form.hasAttribute("data-unsaved")) event.preventDefault();
});

export {};
