/** Checks that this person, on this screen, can tell neighbouring opacities apart. */

import { html } from "../../runner/dom.js";
import { choose } from "../../runner/input.js";
import { Board, answerOptions } from "./board.js";
import { weather } from "./pictures.js";
import { opacitySlide } from "./slides.js";

/** @import { Kit } from "./types.js" */

/** A change from one pair straight to the next would be easier to see than either pair. */
const BLANK_MS = 250;

/**
 * @param {Kit} kit
 * @param {HTMLElement} stage
 */
export async function seesOpacities(kit, stage) {
  const { opacity_check_pairs: total, opacity_check_mistakes, opacity_neighbours } = kit.briefing;
  if (!total) return true;
  await kit.showSlide("opacity_check", opacitySlide(kit));
  let mistakes = 0;
  for (let index = 0; index < total; index += 1) {
    // From the faintest pair to the strongest, as screens lose differences at either end.
    const place = Math.round((index * (opacity_neighbours.length - 1)) / Math.max(1, total - 1));
    if (!(await picksStronger(kit, stage, index, opacity_neighbours[place]))) mistakes += 1;
  }
  return mistakes <= opacity_check_mistakes;
}

/**
 * @param {Kit} kit
 * @param {HTMLElement} stage
 * @param {number} index
 * @param {[number, number]} neighbours The weaker first.
 */
async function picksStronger(kit, stage, index, [weaker, stronger]) {
  const { briefing, clock, texts } = kit;
  const sides = ["left", "right"].map((value) => ({ value, label: texts.plain(`opacity_${value}`) }));
  const options = answerOptions(kit, sides);
  const count = { number: index + 1, total: briefing.opacity_check_pairs };
  const heading = [
    html("h1", {}, texts.plain("opacity_prompt")),
    html("p", { class: "aside" }, texts.plain("opacity_count", count)),
  ];
  const board = new Board(stage, heading, options.map(({ button }) => button));
  await clock.after(await clock.frame(), BLANK_MS);

  const strongerSide = Math.random() < 0.5 ? "left" : "right";
  const pair = sides.map(({ value }) =>
    weather(kit, index % 2 ? "sun" : "water", value === strongerSide ? stronger : weaker),
  );
  board.show("pair", html("div", { class: "pair" }, ...pair));
  return (await choose(options)).value === strongerSide;
}
