/**
 * The picture of the ring planet, with a plant in its middle.
 *
 * The ring is the same all the way round: a tick, a texture or a star behind it would be a
 * landmark to remember places by. Angles are radians, clockwise from the top.
 */

import { html, setAttributes, svg } from "../../runner/dom.js";

/** @typedef {"summer" | "winter"} Season */

export const TAU = 2 * Math.PI;
const EDGE = 300;
const VIEW_BOX = `${-EDGE} ${-EDGE} ${2 * EDGE} ${2 * EDGE}`;
const RING = 252;
const RING_WIDTH = 62;
const SKY = 186;
/** Input starts outside the sky, as a share of the picture's radius. */
export const SKY_SHARE = SKY / EDGE;
/** The ring's outer diameter, as a share of the picture's. */
export const RING_SHARE = (RING + RING_WIDTH / 2) / EDGE;
const SNOWFLAKES = 46;
const STAR =
  "M0-25L7.3-10L23.8-7.7L11.9 3.9L14.7 20.2L0 12.5L-14.7 20.2L-11.9 3.9L-23.8-7.7L-7.3-10Z";

/** @param {number} angleRad */
export function wrap(angleRad) {
  return ((angleRad % TAU) + TAU) % TAU;
}

/**
 * The shorter way round, positive if clockwise.
 *
 * @param {number} fromRad
 * @param {number} toRad
 */
export function turn(fromRad, toRad) {
  return wrap(toRad - fromRad + Math.PI) - Math.PI;
}

/** @param {number} angleRad */
export function wholeDegrees(angleRad) {
  return Math.round((angleRad * 360) / TAU) % 360;
}

/** @type {(angleRad: number, radius?: number) => string} */
const pointAt = (angleRad, radius = RING) =>
  `${radius * Math.sin(angleRad)} ${-radius * Math.cos(angleRad)}`;

/** @type {(look: string, r: number, width?: number) => SVGElement} */
const circle = (look, r, width) => svg("circle", { class: look, r, "stroke-width": width });

export class Planet {
  #snow = svg("g", { class: "snow" });
  #plant = svg("g", { class: "plant", transform: "translate(0 62) scale(1.6)" });
  #gap = svg("path", { class: "gap" });
  #marker = svg("g", { class: "marker" }, circle("rim", 21), circle("core", 7));
  #star = svg("g", { class: "star" }, svg("path", { d: STAR }));
  #ring = svg(
    "g",
    { class: "ring" },
    circle("air", RING, RING_WIDTH + 30),
    circle("air", RING, RING_WIDTH + 14),
    circle("shore", RING, RING_WIDTH),
    circle("land", RING, RING_WIDTH - 14),
    circle("ridge", RING, RING_WIDTH - 42),
  );

  element = svg(
    "svg",
    { class: "planet", viewBox: VIEW_BOX, "aria-hidden": "true" },
    this.#ring,
    circle("sky", SKY),
    svg("g", { class: "sunshine" }, circle("", 158), circle("", 126), circle("", 94)),
    this.#snow,
    svg("path", { class: "soil", d: "M-74 66Q-52 96 0 96T74 66Z" }),
    svg("ellipse", { class: "ground", cy: 65, rx: 75, ry: 15 }),
    this.#plant,
    this.#gap,
    this.#marker,
    this.#star,
  );

  /**
   * @param {Season | null} season
   * @param {SVGElement[]} plant
   */
  show(season, plant) {
    this.element.dataset.season = season ?? "none";
    this.#plant.replaceChildren(...plant);
    // It falls anew each time, so that no flake can mark a place.
    this.#snow.replaceChildren(...(season === "winter" ? scatterSnow() : []));
    this.mark(null, null);
    return this;
  }

  /**
   * @param {number | null} markerRad
   * @param {number | null} starRad
   */
  mark(markerRad, starRad) {
    place(this.#marker, markerRad);
    place(this.#star, starRad);
    const both = markerRad !== null && starRad !== null;
    setAttributes(this.#gap, { d: both && arc(markerRad, starRad) });
    return this;
  }
}

/**
 * @param {SVGElement} piece
 * @param {number | null} angleRad
 */
function place(piece, angleRad) {
  const transform = angleRad !== null && `translate(${pointAt(angleRad)})`;
  setAttributes(piece, { transform, hidden: angleRad === null });
}

/**
 * @param {number} fromRad
 * @param {number} toRad
 */
function arc(fromRad, toRad) {
  const clockwise = Number(turn(fromRad, toRad) > 0);
  return `M${pointAt(fromRad)}A${RING} ${RING} 0 0 ${clockwise} ${pointAt(toRad)}`;
}

function scatterSnow() {
  return Array.from({ length: SNOWFLAKES }, (_, flake) => {
    const spot = pointAt(Math.random() * TAU, (SKY - 10) * Math.sqrt((flake + 1) / SNOWFLAKES));
    return svg("circle", { r: 1.5 + 2 * Math.random(), transform: `translate(${spot})` });
  });
}

/**
 * The season's name beside a sun or a snowflake, so that colour is never the only sign.
 *
 * @param {Season | null} season
 * @param {string} name
 */
export function seasonBadge(season, name) {
  const spokes = season === "summer" ? 8 : 6;
  const d = season === "summer" ? "M0-8V-11" : "M0 0V-11M-3.5-9.5L0-6L3.5-9.5";
  const parts = Array.from({ length: spokes }, (_, spoke) =>
    svg("path", { d, transform: `rotate(${(360 * spoke) / spokes})` }),
  );
  const sun = season === "summer" && svg("circle", { r: 5 });
  const icon = svg("svg", { viewBox: "-13 -13 26 26", "aria-hidden": "true" }, sun, ...parts);
  return html("span", { class: "season", "data-season": season ?? "none" }, season && icon, name);
}
