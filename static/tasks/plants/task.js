/** The plant game: place each plant on the ring in summer and in winter, then the onset test. */

import { button, html } from "../../runner/dom.js";
import { DOUBLE_PRESS_MS, choose } from "../../runner/input.js";
import { Dial } from "./dial.js";
import { instructions } from "./instructions.js";
import { PLANTS, planted, seedling } from "./pictures.js";
import { Planet, TAU, seasonBadge, turn, wholeDegrees } from "./planet.js";

/** @import { CreateTask, Kit, Task, Trial } from "../../runner/types.js" */
/** @import { Season } from "./planet.js" */

/**
 * @typedef {{kind: "dial", plant: number, season: Season, feedback_rad: number | null}} DialStep
 */
/** @typedef {DialStep | {kind: "onset", plant: number}} Step */

const PRACTICE_ROUNDS = 3;
const PRACTICE_HIT_RAD = TAU / 36;

/** @implements {Task} */
class PlantGame {
  #kit;
  #dial;
  #prompt = html("h1", { class: "prompt", "aria-live": "polite" });
  #hint = html("p", { class: "hint aside" });
  #spoken = html("p", { class: "visually-hidden", role: "status" });

  /** @param {Kit} kit */
  constructor(kit) {
    this.#kit = kit;
    this.#dial = new Dial(kit.texts);
  }

  instructions() {
    return instructions(this.#kit);
  }

  /**
   * It has no season and no plant of the task, and its stars fall at random: it teaches the dial
   * and nothing else.
   *
   * @param {HTMLElement} stage
   */
  async practice(stage) {
    const { briefing, clock, texts } = this.#kit;
    for (let round = 0; round < PRACTICE_ROUNDS; round++) {
      const starRad = Math.random() * TAU;
      this.#lay(stage, this.#dial.element, "dial_hint");
      const where = texts.plain("practice_spoken", { degrees: wholeDegrees(starRad) });
      this.#ask(seasonBadge(null, texts.plain("practice")), "practice_prompt", where);
      this.#dial.planet.show(null, seedling());
      const { angleRad } = await this.#dial.ask(undefined, starRad);
      const hit = Math.abs(turn(angleRad, starRad)) <= PRACTICE_HIT_RAD;
      const verdict = texts.plain(hit ? "practice_hit" : "practice_miss");
      this.#dial.showVerdict(starRad, verdict, hit);
      this.#spoken.textContent = verdict;
      await clock.after(performance.now(), briefing.feedback_ms);
    }
  }

  /**
   * @param {number} index
   * @param {Step[]} steps
   * @param {boolean} firstOfRun
   */
  interlude(index, steps, firstOfRun) {
    if (this.#kit.briefing.cues.includes(index)) return { page: "cue_page" };
    if (this.#kit.briefing.rests.includes(index) && !firstOfRun) return { page: "rest_page" };
    if (steps[index].kind !== "onset") return null;
    return firstOfRun || steps[index - 1].kind === "dial" ? { page: "onset_page" } : null;
  }

  /** @param {Trial} trial */
  play(trial) {
    return trial.step.kind === "dial" ? this.#playDial(trial) : this.#playOnset(trial);
  }

  /**
   * The server scores by the same rule. Turns without feedback count for nothing here, since
   * their points would give the answer away.
   *
   * @param {Step} step
   * @param {{response_rad: number}} response
   */
  points(step, response) {
    if (step.kind !== "dial" || step.feedback_rad === null) return 0;
    const { max_points, points_scale, points_window_deg } = this.#kit.briefing;
    const distanceRad = Math.abs(turn(step.feedback_rad, response.response_rad));
    if (distanceRad > (points_window_deg * TAU) / 360) return 0;
    return Math.min(Math.max(Math.round(-points_scale * Math.log(distanceRad)), 0), max_points);
  }

  /** @param {Trial} trial */
  async #playDial({ step, stage, startMs, record, signal }) {
    const { briefing, clock, markDisplay, texts } = this.#kit;
    const { plant, season, feedback_rad } = /** @type {DialStep} */ (step);
    this.#lay(stage, this.#dial.element, "dial_hint");
    const badge = seasonBadge(season, texts.plain(season));
    this.#ask(badge, `prompt_${season}`, this.#describe(plant));
    this.#dial.planet.show(season, this.#draw(plant));
    markDisplay("plant", startMs);

    const placement = await this.#dial.ask(signal);
    const response = {
      response_rad: placement.angleRad,
      keyboard_start_rad: placement.keyboardStartRad,
      dial_px: placement.diameterPx,
      first_input_ms: clock.between(startMs, placement.firstInputAtMs),
    };
    await record(response, placement.gesture);

    const shownMs = await clock.frame();
    if (feedback_rad === null) {
      this.#spoken.textContent = texts.plain("feedback_hidden");
      this.#dial.showVerdict(null, texts.plain("feedback_hidden"), false);
    } else {
      const values = { points: this.points(step, response), degrees: wholeDegrees(feedback_rad) };
      this.#spoken.textContent = texts.plain("feedback_spoken", values);
      const words = texts.plain("feedback_points", values);
      this.#dial.showVerdict(feedback_rad, words, values.points > 0);
    }
    markDisplay(feedback_rad === null ? "no_feedback" : "feedback", shownMs);
    return clock.after(shownMs, briefing.feedback_ms);
  }

  /** @param {Trial} trial */
  async #playOnset({ step, stage, startMs, record, signal }) {
    const { clock, markDisplay, texts } = this.#kit;
    const start = button(texts.plain("onset_start"), "secondary");
    const halfway = button(texts.plain("onset_halfway"), "secondary");
    const picture = new Planet().show(null, this.#draw(step.plant)).element;
    // Left to right in every language, to match the arrow keys.
    const answers = html("div", { class: "answers", dir: "ltr" }, start, halfway);
    this.#lay(stage, html("div", { class: "onset" }, picture, answers), "onset_hint");
    this.#ask(null, "onset_prompt", this.#describe(step.plant));
    markDisplay("onset_question", startMs);

    const options = [
      { value: "start", button: start, keys: ["ArrowLeft"] },
      { value: "halfway", button: halfway, keys: ["ArrowRight"] },
    ];
    const { value, gesture } = await choose(options, signal);
    await record({ onset_choice: value }, gesture);
    (value === "start" ? start : halfway).classList.add("chosen");
    // The answer stays lit until giving it again could no longer be half of a double press.
    return clock.after(performance.now(), DOUBLE_PRESS_MS + clock.frameMs);
  }

  /** @param {number} plant */
  #draw(plant) {
    const own = this.#kit.pictures[plant];
    return own ? planted(own) : PLANTS[plant]();
  }

  /** @param {number} plant */
  #describe(plant) {
    const { pictures, texts } = this.#kit;
    if (!pictures.length) return texts.plain(`plant_${plant}`);
    return pictures[plant].alt || texts.plain("plant_undescribed", { number: plant + 1 });
  }

  /**
   * @param {HTMLElement} stage
   * @param {HTMLElement} middle
   * @param {string} hintKey
   */
  #lay(stage, middle, hintKey) {
    this.#hint.textContent = this.#kit.texts.plain(hintKey);
    this.#spoken.textContent = "";
    // The live regions stay in the page, or a screen reader would not announce their changes.
    if (!stage.contains(this.#prompt)) {
      const parts = [this.#prompt, middle, this.#hint, this.#spoken];
      stage.replaceChildren(html("div", { class: "plant-game" }, ...parts));
    } else if (!stage.contains(middle)) {
      this.#prompt.nextElementSibling?.replaceWith(middle);
    }
  }

  /**
   * @param {HTMLElement | null} badge
   * @param {string} questionKey
   * @param {string} description What others can see, for a screen reader.
   */
  #ask(badge, questionKey, description) {
    const unseen = html("span", { class: "visually-hidden" }, description);
    const question = html("span", {}, this.#kit.texts.plain(questionKey));
    this.#prompt.replaceChildren(...(badge ? [badge] : []), question, unseen);
  }
}

/** @type {CreateTask} */
const createTask = (kit) => new PlantGame(kit);
export default createTask;
