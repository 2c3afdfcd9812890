/** The settings form: its lists, its folds, its texts, and a guard on unsaved work. */

import { keepDraft, offerDraft } from "./draft.js";
import { follow, spellOut } from "./settings-following.js";

const form = /** @type {HTMLFormElement} */ (document.getElementById("study-form"));
const findText = /** @type {HTMLInputElement} */ (document.getElementById("find-text"));
const onlyReplaced = /** @type {HTMLInputElement} */ (document.getElementById("only-replaced"));

// Above every stored row, so that a new one never inherits from one that was removed.
let nextRow = Date.now();

/** @type {Record<string, (item: Element) => void>} */
const ACTIONS = {
  add(list) {
    const blank = /** @type {HTMLTemplateElement} */ (list.querySelector(":scope > template"));
    const rows = /** @type {Element} */ (list.querySelector(":scope > ol"));
    const row = blank.innerHTML.replaceAll(blank.dataset.number ?? "", `${nextRow++}`);
    rows.insertAdjacentHTML("beforeend", row);
    boxOf(/** @type {Element} */ (rows.lastElementChild)).focus();
  },
  spellOut: (list) => spellOut(list.id),
  up: (row) => row.previousElementSibling?.before(row),
  down: (row) => row.nextElementSibling?.after(row),
  remove(row) {
    /** @type {HTMLElement} */ (row.closest(".rows")).focus({ preventScroll: true });
    row.remove();
  },
  start(wording) {
    boxOf(wording).value = wording.querySelector(".default")?.textContent ?? "";
    boxOf(wording).focus();
  },
};

/** @param {Element} item */
function boxOf(item) {
  const box = item.querySelector("textarea, input:not([type]), [data-setting=setting] select");
  return /** @type {HTMLInputElement} */ (box ?? item);
}

function markUnsaved() {
  form.dataset.unsaved = "";
  const state = document.getElementById("save-state");
  if (state) state.textContent = "You have unsaved changes.";
}

function filterTexts() {
  const wanted = findText.value.toLowerCase();
  for (const wording of form.querySelectorAll(".wording")) {
    const own = boxOf(wording).value;
    const words = `${wording.firstElementChild?.textContent} ${own}`.toLowerCase();
    wording.toggleAttribute("hidden", !words.includes(wanted) || (onlyReplaced.checked && !own));
  }
}

/**
 * A link to a setting may lead into a fold, and one to a section may lead to nothing but a fold.
 * @param {string} hash
 */
function reveal(hash) {
  const name = decodeURIComponent(hash.slice(1));
  const target = document.getElementById(name) ?? document.getElementById(`section-${name}`);
  if (!target) return;
  const fold = target.closest("details") ?? target.querySelector(".all-folded > details");
  fold?.setAttribute("open", "");
  target.scrollIntoView({ block: target.matches("section") ? "start" : "center" });
  target.focus({ preventScroll: true });
}

form.addEventListener("click", ({ target, detail }) => {
  // The second half of a double click would land on the row that has moved into its place.
  if (!(target instanceof HTMLElement && target.dataset.action) || detail > 1) return;
  const moved = ["up", "down"].includes(target.dataset.action);
  ACTIONS[target.dataset.action]?.(target.closest(".item, .rows, .wording") ?? target);
  if (moved) target.focus();
  markUnsaved();
  follow(0);
});
form.addEventListener("input", ({ target }) => {
  if (target === findText || target === onlyReplaced) return filterTexts();
  markUnsaved();
  // Nothing follows from the wording, and it is most of what is typed.
  if (target instanceof Element && target.closest(".as-page, .wording")) return;
  follow(target instanceof HTMLSelectElement ? 0 : undefined);
});
findText?.addEventListener("keydown", (event) => {
  if (event.key === "Enter") event.preventDefault();
});
form.addEventListener("submit", () => {
  if ("unsaved" in form.dataset) keepDraft();
  delete form.dataset.unsaved;
});
addEventListener("pagehide", () => {
  if ("unsaved" in form.dataset) keepDraft();
});
addEventListener("beforeunload", (event) => {
  if ("unsaved" in form.dataset) event.preventDefault();
});
addEventListener("hashchange", () => reveal(location.hash));
document.addEventListener("click", ({ target }) => {
  // Following the same link again changes no hash.
  if (target instanceof HTMLAnchorElement && target.href === location.href) reveal(target.hash);
});

offerDraft();
reveal(location.hash);
if ("unsaved" in form.dataset) markUnsaved();
