/** What is on screen in a trial: one display at a time, above the answers. */

import { html } from "../../runner/dom.js";
import * as pictures from "./pictures.js";

/** @import { Child } from "../../runner/dom.js" */
/** @import { Option } from "../../runner/input.js" */
/** @import { Features, Kit, Outcome, Step } from "./types.js" */

/** @typedef {{value: string, label: string, icons?: Element[]}} Answer */

const SIDES = [
  { keyText: "key_left", arrow: "ArrowLeft" },
  { keyText: "key_right", arrow: "ArrowRight" },
];

/**
 * @param {Kit} kit
 * @param {Features} features
 */
export function featuresDisplay(kit, { water, sun, x, y }) {
  return html(
    "div",
    { class: "features" },
    pictures.weather(kit, "water", water),
    pictures.weather(kit, "sun", sun),
    pictures.map(kit, x, y),
  );
}

/**
 * @param {Kit} kit
 * @param {pictures.Verdict} verdict
 */
export function feedbackDisplay({ texts }, verdict) {
  const words = texts.plain(`feedback_${verdict}`);
  return html("p", { class: "feedback" }, pictures.verdict(verdict), words);
}

/**
 * @param {Kit} kit
 * @param {Step} step
 * @returns {Answer[]} From left to right.
 */
export function outcomeAnswers({ texts }, { grow_side }) {
  /** @type {Outcome[]} */
  const outcomes = grow_side === "left" ? ["grow", "die"] : ["die", "grow"];
  return outcomes.map((value) => ({
    value,
    label: texts.plain(value),
    icons: [pictures.outcome(value)],
  }));
}

/**
 * @param {Kit} kit
 * @param {Answer[]} answers From left to right.
 * @returns {Option<string>[]}
 */
export function answerOptions({ texts }, answers) {
  return answers.map(({ value, label, icons = [] }, side) => {
    const key = texts.plain(SIDES[side].keyText);
    const attributes = { type: "button", class: "answer", "data-answer": value };
    const button = html("button", attributes, ...icons, label, keyCap(key));
    return { value, button, keys: [key, SIDES[side].arrow] };
  });
}

/** @param {string} key */
export function keyCap(key) {
  return html("kbd", { translate: "no" }, key);
}

export class Board {
  #view = html("div", { class: "view", "aria-live": "polite" });

  /**
   * @param {HTMLElement} stage
   * @param {Child[]} above
   * @param {Child[]} below
   */
  constructor(stage, above, below) {
    const top = html("div", { class: "above" }, ...above);
    const bottom = html("div", { class: "below" }, ...below);
    stage.replaceChildren(html("div", { class: "board" }, top, this.#view, bottom));
  }

  /**
   * @param {string} name Identifies the display to styles and tests.
   * @param {Element[]} contents
   */
  show(name, ...contents) {
    this.#view.dataset.display = name;
    this.#view.replaceChildren(...contents);
  }
}
