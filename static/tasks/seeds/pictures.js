/** The seed task's drawings, each on a square of 100 units. */

import { svg } from "../../runner/dom.js";
import { HIGHEST, LOWEST } from "./types.js";

/** @import { Attributes } from "../../runner/dom.js" */
/** @import { Domain, Kit, Outcome } from "./types.js" */

/** Keeps a dot at either extreme wholly inside the map. */
const MAP_MARGIN = 7;

/**
 * @param {string} name
 * @param {string | null} label None for a picture that only repeats the words beside it.
 * @param {SVGElement[]} parts
 */
function picture(name, label, ...parts) {
  const spoken = label ? { role: "img", "aria-label": label } : { "aria-hidden": "true" };
  return svg("svg", { viewBox: "0 0 100 100", "data-picture": name, ...spoken }, ...parts);
}

/** @type {(d: string, fill: string, more?: Attributes) => SVGElement} */
const shape = (d, fill, more) => svg("path", { d, fill, ...more });

/** @type {(d: string, colour: string, width: number) => SVGElement} */
const line = (d, colour, width) =>
  shape(d, "none", {
    stroke: colour,
    "stroke-width": width,
    "stroke-linecap": "round",
    "stroke-linejoin": "round",
  });

/** @type {(cx: number, cy: number, r: number, fill: string) => SVGElement} */
const disc = (cx, cy, r, fill) => svg("circle", { cx, cy, r, fill });

/** They differ in outline and markings, so that nobody has to rely on colour. */
const SEEDS = {
  conceptual: () => [
    shape("M50 4C66 22 77 44 77 63C77 83 65 95 50 95C35 95 23 83 23 63C23 44 34 22 50 4Z", "#b5733a"),
    shape("M50 4C66 22 77 44 77 63C77 83 65 95 50 95C61 88 67 77 67 61C67 42 60 22 50 4Z", "#945826"),
    line("M50 22Q52 54 50 85M43 33Q34 58 39 80M57 34Q65 58 60 80", "#70401a", 2.2),
    line("M37 36Q30 50 29.5 62", "#dba46c", 3),
  ],
  spatial: () => [
    shape("M6 48C6 32 19 24 30 27C39 29 42 35 50 35S61 29 70 27C81 24 94 32 94 48C94 68 73 79 50 79S6 68 6 48Z", "#a9acb1"),
    shape("M94 48C94 68 73 79 50 79S6 68 6 48C12 63 30 70 50 70S88 63 94 48Z", "#85888e"),
    ...[
      [28, 52, 3],
      [41, 60, 2.2],
      [56, 56, 2.8],
      [69, 58, 2],
      [70, 43, 2.4],
      [82, 47, 2.8],
    ].map(([x, y, radius]) => disc(x, y, radius, "#63666d")),
    line("M42 39Q50 43 58 39", "#55585f", 5),
    line("M43 39Q50 42.4 57 39", "#eceef1", 2),
    line("M13 45Q15 35 26 33.5", "#dfe1e5", 3),
  ],
};

/** @type {(kit: Kit, domain: Domain) => SVGElement} */
export const seed = ({ texts }, domain) =>
  picture(domain, texts.plain(`picture_${domain}`), ...SEEDS[domain]());

/** @param {Kit} kit */
export const fixation = ({ texts }) =>
  picture("fixation", texts.plain("picture_fixation"), line("M50 43V57M43 50H57", "#f3f4fc", 1.6));

/** Flat colour, so that opacity is the only thing that carries the amount. */
const WEATHER = {
  water: () => [shape("M50 12C60 28 75 44 75 62A25 25 0 0 1 25 62C25 44 40 28 50 12Z", "#6fcdff")],
  sun: () => [
    disc(50, 50, 22, "#ffd24d"),
    ...Array.from({ length: 12 }, (_, ray) =>
      shape("M50 10L55 24H45Z", "#ffd24d", { transform: `rotate(${ray * 30} 50 50)` }),
    ),
  ],
};

/**
 * @param {Kit} kit
 * @param {"water" | "sun"} name
 * @param {number} amount
 */
export function weather({ briefing, texts }, name, amount) {
  const floor = briefing.opacity_floor;
  const opacity = floor + ((1 - floor) * amount) / HIGHEST;
  const label = texts.plain(`picture_${name}`);
  return picture(name, label, svg("g", { opacity }, ...WEATHER[name]()));
}

/**
 * The map looks the same when mirrored and has no landmark, so it favours neither group's rule.
 *
 * @param {Kit} kit
 * @param {number} x
 * @param {number} y
 */
export function map({ texts }, x, y) {
  /** @type {(value: number) => number} */
  const along = (value) =>
    MAP_MARGIN + ((100 - 2 * MAP_MARGIN) * (value - LOWEST)) / (HIGHEST - LOWEST);
  const furrows = [20, 40, 60, 80].map((at) => `M${at} 0V100M0 ${at}H100`).join("");
  const dot = { cx: along(x), cy: 100 - along(y), r: 3.6, fill: "#fff" };
  return picture(
    "map",
    texts.plain("picture_map"),
    svg("rect", { width: 100, height: 100, fill: "#23584c" }),
    line(furrows, "#2f6c5d", 0.5),
    svg("circle", { ...dot, stroke: "#10302a", "stroke-width": 1.2 }),
  );
}

const soil = () => shape("M18 92Q22 78 50 78Q78 78 82 92Z", "#6f6394");

const OUTCOMES = {
  grow: () => [
    line("M50 80Q48 58 52 40", "#58c77c", 5),
    shape("M51 44C50 22 66 10 88 10C89 32 74 46 51 44Z", "#7be39b"),
    shape("M49 58C48 40 34 28 13 29C13 48 28 60 49 58Z", "#58c77c"),
    soil(),
  ],
  die: () => [
    line("M44 80Q38 50 46 34Q56 20 68 36", "#c9a98a", 5),
    shape("M68 35C82 42 83 58 75 71C62 62 60 46 68 35Z", "#c9a98a"),
    shape("M41 52C27 48 17 58 17 73C31 72 40 64 41 52Z", "#a68a70"),
    soil(),
  ],
};

/** @type {(name: Outcome) => SVGElement} */
export const outcome = (name) => picture(name, null, ...OUTCOMES[name]());

const VERDICTS = {
  correct: { colour: "#7be39b", mark: "M30 52L44 66L71 36" },
  incorrect: { colour: "#ffa69e", mark: "M34 34L66 66M66 34L34 66" },
  slow: { colour: "#ffd166", mark: "M50 25V52L67 62" },
};

/** @typedef {keyof typeof VERDICTS} Verdict */

/** @param {Verdict} name */
export function verdict(name) {
  const { colour, mark } = VERDICTS[name];
  return picture(name, null, disc(50, 50, 46, colour), line(mark, "#10142b", 9));
}
