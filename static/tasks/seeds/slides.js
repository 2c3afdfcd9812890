/** The instructions and breaks. No picture pairs a seed or its features with one outcome. */

import { html } from "../../runner/dom.js";
import { featuresDisplay, keyCap, outcomeAnswers } from "./board.js";
import { map, outcome, seed, verdict, weather } from "./pictures.js";

/** @import { Child } from "../../runner/dom.js" */
/** @import { Slide } from "../../runner/types.js" */
/** @import { Domain, Kit, Step } from "./types.js" */

const EXAMPLE = { water: 75, sun: 50, x: 62, y: 30 };

/** @type {(layout: string, ...children: Child[]) => HTMLElement} */
const scene = (layout, ...children) => html("div", { class: `scene ${layout}` }, ...children);

const arrow = () => html("span", { class: "arrow", "aria-hidden": "true" }, "↓");

/** @type {(kit: Kit) => Element[]} */
const bothSeeds = (kit) => [seed(kit, "conceptual"), seed(kit, "spatial")];

/** @type {(kit: Kit) => Record<"left" | "right", string>} */
const keys = ({ texts }) => ({ left: texts.plain("key_left"), right: texts.plain("key_right") });

/**
 * @param {Kit} kit
 * @param {Domain} domain
 */
function whatMatters(kit, domain) {
  const { water, sun, x, y } = EXAMPLE;
  const features =
    domain === "spatial"
      ? [map(kit, x, y)]
      : [weather(kit, "water", water), weather(kit, "sun", sun)];
  return scene("column", seed(kit, domain), arrow(), scene("row", ...features));
}

/**
 * @param {Kit} kit
 * @returns {Slide[]}
 */
export function instructions(kit) {
  const { response_limit_ms, points_per_correct } = kit.briefing;
  return [
    {
      page: "instructions_goal_page",
      picture: scene(
        "row goal",
        outcome("grow"),
        scene("column", ...bothSeeds(kit)),
        outcome("die"),
      ),
    },
    { page: "instructions_features_page", picture: featuresDisplay(kit, EXAMPLE) },
    { page: "instructions_brown_page", picture: whatMatters(kit, "conceptual") },
    { page: "instructions_grey_page", picture: whatMatters(kit, "spatial") },
    {
      page: "instructions_turn_page",
      values: { seconds: response_limit_ms / 1000 },
      picture: scene(
        "column turn",
        seed(kit, "conceptual"),
        arrow(),
        featuresDisplay(kit, EXAMPLE),
      ),
    },
    {
      page: "instructions_memory_page",
      values: { points: points_per_correct },
      picture: scene("row verdicts", verdict("correct"), verdict("incorrect"), verdict("slow")),
    },
  ];
}

/** @type {(kit: Kit) => Slide & {picture: Element}} */
export const opacitySlide = (kit) => ({
  page: "opacity_page",
  picture: scene(
    "row",
    scene("column", weather(kit, "sun", 25), kit.texts.plain("opacity_fainter")),
    scene(
      "column",
      weather(kit, "sun", 100),
      html("strong", {}, kit.texts.plain("opacity_brighter")),
    ),
  ),
});

/** @type {(kit: Kit) => Slide} */
export const practiceSlide = (kit) => ({
  page: "practice_page",
  values: keys(kit),
  picture: scene("row", ...bothSeeds(kit)),
});

/**
 * A phase is introduced as it starts, and again after a reload. Other blocks start with a break.
 *
 * @param {Kit} kit
 * @param {number} index
 * @param {Step[]} steps
 * @param {boolean} firstOfRun
 * @returns {Slide | null}
 */
export function interlude(kit, index, steps, firstOfRun) {
  const step = steps[index];
  const introducing = firstOfRun || step.phase !== steps[index - 1].phase;
  if (!introducing && step.block === steps[index - 1].block) return null;
  const progress = { done: step.block - 1, total: steps[steps.length - 1].block };
  if (step.goal) {
    const page = introducing ? "navigation_page" : "navigation_break_page";
    return { page, values: progress, picture: featuresDisplay(kit, EXAMPLE) };
  }

  const { left, right } = keys(kit);
  const [grow, die] = step.grow_side === "left" ? [left, right] : [right, left];
  const reminders = outcomeAnswers(kit, step).map(({ label, icons = [] }, side) =>
    scene("reminder", ...icons, label, keyCap(side ? right : left)),
  );
  const introduction = step.answer ? "training_page" : "test_page";
  return {
    page: introducing ? introduction : "break_page",
    values: { grow, die, ...progress },
    picture: scene("row", ...reminders),
  };
}
