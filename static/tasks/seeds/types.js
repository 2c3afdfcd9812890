/** What the server tells the seed task. */

/** @typedef {"conceptual" | "spatial"} Domain */
/** @typedef {"grow" | "die"} Outcome */
/** @typedef {"water" | "sun" | "x" | "y"} Feature */
/** @typedef {Record<Feature, number>} Features Each from 1 to 100; `y` grows upward. */

/**
 * Only a training step has an `answer`, and only a navigation step a `goal`.
 *
 * @typedef {Features & {phase: string, block: number, domain: Domain,
 *   grow_side: "left" | "right", answer?: Outcome, goal?: Outcome}} Step
 */

/**
 * @typedef {object} Briefing
 * @property {number} fixation_ms
 * @property {number} seed_ms
 * @property {number} response_limit_ms
 * @property {number} feedback_ms
 * @property {number} opacity_floor
 * @property {number} practice_trials
 * @property {number} opacity_check_pairs
 * @property {number} opacity_check_mistakes
 * @property {[number, number][]} opacity_neighbours
 * @property {number} points_per_correct
 * @property {number} max_path_points
 */

/** @typedef {Omit<import("../../runner/types.js").Kit, "briefing"> & {briefing: Briefing}} Kit */

export const LOWEST = 1;
export const HIGHEST = 100;
