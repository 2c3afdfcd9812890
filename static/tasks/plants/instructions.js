/** The illustrated instructions. No picture shows a plant of the task, or two places at once. */

import { html } from "../../runner/dom.js";
import { seedling } from "./pictures.js";
import { Planet, TAU, seasonBadge } from "./planet.js";

/** @import { Kit, Slide } from "../../runner/types.js" */
/** @import { Season } from "./planet.js" */

const EXAMPLE_MISS_RAD = 0.42;

/**
 * @param {Kit} kit
 * @returns {Slide[]}
 */
export function instructions({ briefing, texts }) {
  /** @type {(season: Season | null) => Planet} */
  const planet = (season) => new Planet().show(season, seedling());
  /** @type {(season: Season) => HTMLElement} */
  const labelled = (season) =>
    html("div", {}, planet(season).element, seasonBadge(season, texts.plain(season)));
  const markerRad = Math.random() * TAU;
  return [
    { page: "instructions_planet_page", picture: planet("summer").element },
    {
      page: "instructions_seasons_page",
      picture: html("div", { class: "seasons" }, labelled("summer"), labelled("winter")),
    },
    {
      page: "instructions_feedback_page",
      values: { max_points: briefing.max_points },
      picture: planet("summer").mark(markerRad, markerRad + EXAMPLE_MISS_RAD).element,
    },
    { page: "instructions_memory_page", picture: planet("winter").element },
  ];
}
