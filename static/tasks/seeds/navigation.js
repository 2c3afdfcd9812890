/** A navigation trial: move the seed's two features until it would grow, or die, and plant it. */

import { button, html } from "../../runner/dom.js";
import { choose } from "../../runner/input.js";
import { Board, featuresDisplay } from "./board.js";
import { showWhole } from "./displays.js";
import { fixation, outcome, seed } from "./pictures.js";
import { steer } from "./steering.js";

/** @import { Trial } from "../../runner/types.js" */
/** @import { Control } from "./steering.js" */
/** @import { Domain, Feature, Kit, Outcome, Step } from "./types.js" */

/** @type {Record<Domain, [Feature, Feature]>} */
const RELEVANT = { conceptual: ["water", "sun"], spatial: ["x", "y"] };

/** Both seeds have the same controls, so that their paths can be compared. */
const MOVES = [
  { axis: 0, direction: -1, key: "ArrowLeft", arrow: "←" },
  { axis: 0, direction: 1, key: "ArrowRight", arrow: "→" },
  { axis: 1, direction: -1, key: "ArrowDown", arrow: "↓" },
  { axis: 1, direction: 1, key: "ArrowUp", arrow: "↑" },
];

/**
 * @param {Kit} kit
 * @param {Trial} trial
 * @param {Outcome} goal
 */
export async function navigate(kit, { signal, stage, step, startMs }, goal) {
  const { briefing, clock, texts } = kit;
  const lead = await showWhole(kit, new Board(stage, [], []), startMs, (displays) =>
    displays.show("fixation", fixation(kit), briefing.fixation_ms),
  );
  const shownMs = lead.endedMs;
  const [f1, f2] = RELEVANT[/** @type {Step} */ (step).domain];
  const controls = makeControls(kit, [f1, f2]);
  const plant = button(texts.plain("navigation_plant"));
  const prompt = html("h1", {}, texts.plain(`navigation_${goal}`));
  const board = new Board(
    stage,
    [seed(kit, step.domain), prompt, outcome(goal)],
    [
      html("div", { class: "moves" }, ...controls.map((control) => control.button), plant),
      html("p", { class: "aside" }, texts.plain("navigation_hint")),
    ],
  );

  /** @type {number[][]} */
  const path = [];
  /** @type {(atMs: number, position: number[]) => void} */
  const moveTo = (atMs, [first, second]) => {
    path.push([
      Math.round(Math.max(clock.between(shownMs, atMs), path.at(-1)?.[0] ?? 0)),
      first,
      second,
    ]);
    board.show("navigation", featuresDisplay(kit, { ...step, [f1]: first, [f2]: second }));
  };
  const start = [step[f1], step[f2]];
  moveTo(shownMs, start);
  kit.markDisplay("navigation", shownMs);
  steer(clock, controls, start, moveTo, signal);
  const { gesture } = await choose([{ value: null, button: plant, keys: ["Enter"] }], signal);

  const [, end_f1, end_f2] = path[path.length - 1];
  const way = { end_f1, end_f2, path: JSON.stringify(thinned(path, briefing.max_path_points)) };
  return { fields: { ...way, ...lead.durations, ...lead.frames }, gesture, shownMs };
}

/**
 * @param {Kit} kit
 * @param {Feature[]} features
 * @returns {Control[]}
 */
function makeControls({ texts }, features) {
  return MOVES.map(({ arrow, ...move }) => {
    const name = `${features[move.axis]}_${move.direction > 0 ? "up" : "down"}`;
    const hint = html("kbd", { "aria-hidden": "true" }, arrow);
    const attributes = { type: "button", class: "move", "data-move": name };
    return { ...move, button: html("button", attributes, hint, texts.plain(name)) };
  });
}

/**
 * Evenly spaced points, with the first and the last among them.
 *
 * @param {number[][]} path
 * @param {number} most
 */
function thinned(path, most) {
  if (path.length <= most) return path;
  const stride = (path.length - 1) / (most - 1);
  return Array.from({ length: most }, (_, index) => path[Math.round(index * stride)]);
}
