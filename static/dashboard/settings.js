/** The settings form: its questionnaire editor, its list of texts, and a guard on unsaved work. */

import { keepDraft, offerDraft } from "./draft.js";

const form = /** @type {HTMLFormElement} */ (document.getElementById("study-form"));
const questions = /** @type {HTMLElement} */ (document.getElementById("questions"));
const findText = /** @type {HTMLInputElement} */ (document.getElementById("find-text"));
const onlyReplaced = /** @type {HTMLInputElement} */ (document.getElementById("only-replaced"));

// Above every stored row, so that a new question never inherits from one that was removed.
let nextRow = Date.now();

/** @type {Record<string, (item: Element) => void>} */
const ACTIONS = {
  add() {
    const blank = /** @type {HTMLTemplateElement} */ (document.getElementById("new-question"));
    questions.insertAdjacentHTML("beforeend", blank.innerHTML.replaceAll("ROW", `${nextRow++}`));
    boxOf(/** @type {Element} */ (questions.lastElementChild)).focus();
  },
  up: (question) => question.previousElementSibling?.before(question),
  down: (question) => question.nextElementSibling?.after(question),
  remove: (question) => question.remove(),
  start(wording) {
    boxOf(wording).value = wording.querySelector(".default")?.textContent ?? "";
    boxOf(wording).focus();
  },
};

/** @param {Element} item */
function boxOf(item) {
  return /** @type {HTMLInputElement} */ (item.querySelector("textarea, input:not([type])"));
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

/** A link to a setting may lead into a folded section. */
function revealTarget() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  target?.closest("details")?.setAttribute("open", "");
  target?.focus();
}

form.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement && target.dataset.action)) return;
  const moved = ["up", "down"].includes(target.dataset.action);
  ACTIONS[target.dataset.action]?.(target.closest(".question, .wording") ?? target);
  if (moved) target.focus();
  markUnsaved();
});
form.addEventListener("input", ({ target }) => {
  if (target === findText || target === onlyReplaced) filterTexts();
  else markUnsaved();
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
addEventListener("hashchange", revealTarget);

offerDraft();
revealTarget();
if ("unsaved" in form.dataset) markUnsaved();
