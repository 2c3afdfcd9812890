/** Checks that this person, on this screen, can tell neighbouring opacities apart. */

import { html } from "../../runner/dom.js";
import { DOUBLE_PRESS_MS, choose } from "../../runner/input.js";
import { Board, answerOptions, feedbackDisplay } from "./board.js";
import { weather } from "./pictures.js";
import { opacitySlide } from "./slides.js";

/** @import { Kit } from "./types.js" */

/** @typedef {[number, number]} Pair Two amounts, the fainter first. */

/** @type {Pair} */
const PLAIN_PAIR = [20, 100];
const PRACTICE = { rightInARow: 2, mostPairs: 8, verdictMs: 1000, correctionMs: 2500 };

/**
 * @param {Kit} kit
 * @param {HTMLElement} stage
 */
export async function seesOpacities(kit, stage) {
  const { opacity_check_pairs: total, opacity_check_mistakes, opacity_neighbours } = kit.briefing;
  if (!total) return true;
  await kit.showSlide("opacity_check", opacitySlide(kit));
  await practise(kit, stage);
  let mistakes = 0;
  for (let index = 0; index < total; index += 1) {
    // From the faintest pair to the brightest, as screens lose differences at either end.
    const place = Math.round((index * (opacity_neighbours.length - 1)) / Math.max(1, total - 1));
    const count = kit.texts.plain("opacity_count", { number: index + 1, total });
    const { right } = await ask(kit, stage, count, index, opacity_neighbours[place]);
    if (!right) mistakes += 1;
  }
  return mistakes <= opacity_check_mistakes;
}

/**
 * Plain pairs with feedback, so that the check tests the screen and not what a word was taken for.
 *
 * @param {Kit} kit
 * @param {HTMLElement} stage
 */
async function practise(kit, stage) {
  const { clock, texts } = kit;
  let streak = 0;
  for (let index = 0; index < PRACTICE.mostPairs && streak < PRACTICE.rightInARow; index += 1) {
    const { board, right } = await ask(
      kit,
      stage,
      texts.plain("opacity_practice"),
      index,
      PLAIN_PAIR,
    );
    streak = right ? streak + 1 : 0;
    board.show("feedback", right ? feedbackDisplay(kit, "correct") : opacitySlide(kit).picture);
    const heading = stage.querySelector("h1");
    if (heading && !right) heading.textContent = texts.plain("opacity_correction");
    await clock.after(await clock.frame(), right ? PRACTICE.verdictMs : PRACTICE.correctionMs);
  }
}

/**
 * @param {Kit} kit
 * @param {HTMLElement} stage
 * @param {string} caption
 * @param {number} index
 * @param {Pair} amounts
 */
async function ask(kit, stage, caption, index, [fainter, brighter]) {
  const { clock, texts } = kit;
  const sides = ["left", "right"].map((value) => ({
    value,
    label: texts.plain(`opacity_${value}`),
  }));
  const options = answerOptions(kit, sides);
  const heading = [
    html("h1", {}, texts.plain("opacity_prompt")),
    html("p", { class: "aside" }, caption),
  ];
  const board = new Board(
    stage,
    heading,
    options.map(({ button }) => button),
  );
  // A change from one pair straight to the next would be easier to see than either pair. The blank
  // also outlasts a double press, so that the same side can be chosen twice running.
  await clock.after(await clock.frame(), DOUBLE_PRESS_MS + clock.frameMs);

  const brighterSide = Math.random() < 0.5 ? "left" : "right";
  const pictures = sides.map(({ value }) => ({
    value,
    button: weather(kit, index % 2 ? "sun" : "water", value === brighterSide ? brighter : fainter),
  }));
  board.show("pair", html("div", { class: "pair" }, ...pictures.map(({ button }) => button)));
  const { value } = await choose([...options, ...pictures]);
  return { board, right: value === brighterSide };
}
