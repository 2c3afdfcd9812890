/** The comprehension check and the questionnaire. */

import { html, setAttributes } from "./dom.js";
import { actOn } from "./input.js";
import { actions } from "./screens.js";

/** @import { Answers, Question } from "./messages.js" */
/** @import { Page } from "./main.js" */
/** @import { Texts } from "./texts.js" */

const MAX_ANSWER_LENGTH = 5000;
const LARGEST_NUMBER = 10 ** 9;

/**
 * @typedef {object} Form
 * @property {string} name The screen's.
 * @property {HTMLElement} page
 * @property {Question[]} questions
 * @property {string} submitKey
 * @property {string} draftKey Where the store keeps what has been entered, as it is entered.
 * @property {{keys: string[], textKey: string, tried?: Answers}} marked Questions that the server
 *   objected to, and the choices that it was given.
 * @property {HTMLElement} [otherAction]
 */

/**
 * @param {Page} page
 * @param {Form} form
 * @returns {Promise<Answers>}
 */
export function askQuestions({ shell, store }, form) {
  const { texts } = shell;
  const fields = form.questions.map((question) => new Field(texts, question));
  const draft = store.get(form.draftKey) ?? {};
  for (const field of fields) field.fill(Object.hasOwn(draft, field.key) ? draft[field.key] : "");
  const marked = fields.filter(({ key }) => form.marked.keys.includes(key));
  for (const field of marked) {
    field.mark(texts.plain(form.marked.textKey));
    field.strikeOut(form.marked.tried?.[field.key]);
  }
  const submit = html("button", { class: "button primary" }, texts.plain(form.submitKey));
  const rows = fields.map((field) => field.element);
  const element = html("form", { novalidate: true, autocomplete: "off" }, ...rows);
  element.append(actions(form.otherAction, submit));
  shell.show(form.name, form.page, element);
  marked[0]?.focus();

  /** @type {<Value>(read: (field: Field) => Value) => Record<string, Value>} */
  const byKey = (read) => Object.fromEntries(fields.map((field) => [field.key, read(field)]));
  element.addEventListener("input", () => {
    if (element.isConnected)
      store.put(
        form.draftKey,
        byKey((field) => field.entered()),
      );
  });
  submit.addEventListener("click", (event) => actOn(event));
  return new Promise((resolve) => {
    element.addEventListener("submit", (event) => {
      event.preventDefault();
      for (const field of fields) field.mark(field.problem());
      const faulty = fields.find((field) => field.problem());
      if (faulty) faulty.focus();
      else resolve(byKey((field) => field.answer()));
    });
    // Enter in a text box would otherwise send the form with the later questions unanswered.
    element.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
    });
  });
}

class Field {
  #texts;
  #question;
  #message;
  /** @type {(HTMLInputElement | HTMLTextAreaElement)[]} */
  #controls;

  /**
   * @param {Texts} texts
   * @param {Question} question
   */
  constructor(texts, question) {
    const { key, type, options } = question;
    this.key = key;
    this.#texts = texts;
    this.#question = question;
    this.#message = html("p", { class: "problem", id: `problem-${key}` });
    const optional = !question.required && texts.plain("question_optional");
    const prompt = [question.prompt, " ", html("span", { class: "aside" }, optional)];
    const shared = { name: key, "aria-describedby": this.#message.id };

    if (type === "choice") {
      const values = question.option_order;
      this.#controls = values.map((value) => html("input", { ...shared, type: "radio", value }));
      const labels = this.#controls.map((radio) => html("label", {}, radio, options[radio.value]));
      const legend = html("legend", {}, ...prompt);
      this.element = html("fieldset", { class: "field" }, legend, ...labels, this.#message);
    } else {
      const id = `answer-${key}`;
      // A tablet's number pad has no minus sign.
      const control =
        type === "number"
          ? html("input", {
              ...shared,
              id,
              inputmode: (question.minimum ?? -1) < 0 ? "text" : "numeric",
            })
          : html("textarea", { ...shared, id, rows: 3, maxlength: MAX_ANSWER_LENGTH });
      this.#controls = [control];
      const label = html("label", { for: id }, ...prompt);
      this.element = html("div", { class: "field" }, label, control, this.#message);
    }
  }

  /** @param {string} entered */
  fill(entered) {
    for (const control of this.#controls) {
      if (isRadio(control)) control.checked = control.value === entered;
      else control.value = entered;
    }
  }

  entered() {
    return this.#controls.find((control) => !isRadio(control) || control.checked)?.value ?? "";
  }

  answer() {
    const entered = this.entered();
    if (!entered.trim()) return null;
    return this.#question.type === "number" ? wholeNumber(entered) : entered;
  }

  problem() {
    const answer = this.answer();
    const minimum = this.#question.minimum ?? -LARGEST_NUMBER;
    const maximum = this.#question.maximum ?? LARGEST_NUMBER;
    const texts = this.#texts;
    if (answer === null) return this.#question.required ? texts.plain("question_required") : "";
    if (typeof answer === "string") return "";
    if (!Number.isInteger(answer)) return texts.plain("question_whole_number");
    if (answer < minimum) return texts.plain("question_too_small", { minimum });
    return answer > maximum ? texts.plain("question_too_large", { maximum }) : "";
  }

  /** @param {string} problem Empty for none. */
  mark(problem) {
    this.#message.textContent = problem;
    for (const control of this.#controls) {
      setAttributes(control, { "aria-invalid": problem ? "true" : null });
    }
  }

  /** @param {unknown} choice */
  strikeOut(choice) {
    this.#controls.find(({ value }) => value === choice)?.parentElement?.classList.add("tried");
  }

  focus() {
    this.#controls[0].focus({ preventScroll: true });
    this.element.scrollIntoView({ block: "nearest" });
  }
}

/**
 * In the digits of any script. Anything else is NaN: `1.000` is one or a thousand, by country.
 *
 * @param {string} entered
 */
function wholeNumber(entered) {
  // Right-to-left keyboards add invisible marks.
  const parts = entered.replace(/\p{Cf}/gu, "").match(/^\s*(?:([-−－])|\+)?(\p{Nd}+)\s*$/u);
  if (!parts) return NaN;
  return Number((parts[1] ? "-" : "") + Array.from(parts[2], digitValue).join(""));
}

/**
 * Unicode keeps every set of digits in a run from 0 to 9.
 *
 * @param {string} digit
 */
function digitValue(digit) {
  const point = digit.codePointAt(0) ?? 0;
  let first = point;
  while (/\p{Nd}/u.test(String.fromCodePoint(first - 1))) first -= 1;
  return (point - first) % 10;
}

/**
 * @param {HTMLElement} control
 * @returns {control is HTMLInputElement & {type: "radio"}}
 */
function isRadio(control) {
  return control instanceof HTMLInputElement && control.type === "radio";
}
