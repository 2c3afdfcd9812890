/** The comprehension check and the questionnaire. */

import { html, setAttributes } from "./dom.js";
import { actions } from "./screens.js";

/** @import { Answers, Question } from "./messages.js" */
/** @import { Shell } from "./shell.js" */
/** @import { Texts } from "./texts.js" */

const MAX_ANSWER_LENGTH = 5000;
const LARGEST_NUMBER = 10 ** 9;

/**
 * @typedef {object} Form
 * @property {string} name The screen's.
 * @property {HTMLElement} page
 * @property {Question[]} questions
 * @property {string} submitKey
 * @property {Answers} [answers] To fill in.
 * @property {{keys: string[], textKey: string}} [marked] Questions that the server objected to.
 * @property {HTMLElement} [otherAction]
 */

/**
 * @param {Shell} shell
 * @param {Form} form
 * @returns {Promise<Answers>}
 */
export function askQuestions(shell, form) {
  const { texts } = shell;
  const fields = form.questions.map((question) => new Field(texts, question));
  for (const field of fields) {
    field.fill(form.answers?.[field.key] ?? null);
    if (form.marked?.keys.includes(field.key)) field.mark(texts.plain(form.marked.textKey));
  }
  const submit = html("button", { class: "button primary" }, texts.plain(form.submitKey));
  const rows = fields.map((field) => field.element);
  const element = html("form", { novalidate: true, autocomplete: "off" }, ...rows);
  element.append(actions(form.otherAction, submit));
  shell.show(form.name, form.page, element);

  return new Promise((resolve) => {
    element.addEventListener("submit", (event) => {
      event.preventDefault();
      for (const field of fields) field.mark(field.problem());
      const faulty = fields.find((field) => field.problem());
      if (faulty) faulty.focus();
      else resolve(Object.fromEntries(fields.map((field) => [field.key, field.answer()])));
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
      const control =
        type === "number"
          ? html("input", { ...shared, id, inputmode: "numeric" })
          : html("textarea", { ...shared, id, rows: 3, maxlength: MAX_ANSWER_LENGTH });
      this.#controls = [control];
      const label = html("label", { for: id }, ...prompt);
      this.element = html("div", { class: "field" }, label, control, this.#message);
    }
  }

  /** @param {string | number | null} answer */
  fill(answer) {
    for (const control of this.#controls) {
      if (isRadio(control)) control.checked = control.value === answer;
      else control.value = String(answer ?? "");
    }
  }

  answer() {
    const given = this.#controls.find((control) => !isRadio(control) || control.checked)?.value;
    if (!given?.trim()) return null;
    // NFKC turns the full-width digits of East Asian keyboards into plain ones.
    return this.#question.type === "number" ? Number(given.normalize("NFKC")) : given;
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

  focus() {
    this.#controls[0].focus();
  }
}

/**
 * @param {HTMLElement} control
 * @returns {control is HTMLInputElement & {type: "radio"}}
 */
function isRadio(control) {
  return control instanceof HTMLInputElement && control.type === "radio";
}
