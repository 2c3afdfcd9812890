/** One timed question: fixation, the seed, the features until an answer, and perhaps feedback. */

import { choose } from "../../runner/input.js";
import { Board, answerOptions, featuresDisplay, feedbackDisplay } from "./board.js";
import { showWhole } from "./displays.js";
import { fixation, seed } from "./pictures.js";

/** @import { Gesture } from "../../runner/types.js" */
/** @import { Answer } from "./board.js" */
/** @import { Displays } from "./displays.js" */
/** @import { Domain, Features, Kit } from "./types.js" */

/** @typedef {{value: string, gesture: Gesture, shownMs: number}} Reply */

export class Classification {
  #kit;
  #options;
  #board;

  /**
   * @param {Kit} kit
   * @param {HTMLElement} stage
   * @param {Answer[]} answers From left to right.
   * @param {Element} [heading]
   */
  constructor(kit, stage, answers, heading) {
    this.#kit = kit;
    this.#options = answerOptions(kit, answers);
    const buttons = this.#options.map(({ button }) => button);
    this.#board = new Board(stage, [heading], buttons);
    this.#setOpen(false);
  }

  /**
   * @param {Features & {domain: Domain}} step
   * @param {number} startMs
   */
  async ask(step, startMs) {
    const kit = this.#kit;
    const { result, ...timing } = await showWhole(kit, this.#board, startMs, async (displays) => {
      await displays.show("fixation", fixation(kit), kit.briefing.fixation_ms);
      await displays.show("seed", seed(kit, step.domain), kit.briefing.seed_ms);
      return this.#awaitReply(displays, step);
    });
    return { reply: result, ...timing };
  }

  /**
   * @param {Reply | null} reply
   * @param {string} rightAnswer
   * @param {number} startMs The frame on which the features ended, so that no blank comes between.
   */
  async giveFeedback(reply, rightAnswer, startMs) {
    const kit = this.#kit;
    const verdict = reply ? (reply.value === rightAnswer ? "correct" : "incorrect") : "slow";
    return showWhole(kit, this.#board, startMs, (displays) =>
      displays.show("feedback", feedbackDisplay(kit, verdict), kit.briefing.feedback_ms),
    );
  }

  /**
   * @param {Displays} displays
   * @param {Features} features
   * @returns {Promise<Reply | null>}
   */
  async #awaitReply(displays, features) {
    const kit = this.#kit;
    const shownMs = displays.atMs;
    const deadline = new AbortController();
    /** @type {Reply | null} */
    let reply = null;
    const replied = choose(this.#options, deadline.signal).then((chosen) => {
      reply = { ...chosen, shownMs };
      this.#options.find(({ value }) => value === chosen.value)?.button.classList.add("chosen");
    });
    this.#setOpen(true);
    const limitMs = kit.briefing.response_limit_ms;
    await displays.show("features", featuresDisplay(kit, features), limitMs, replied);
    deadline.abort();
    this.#setOpen(false);
    return reply;
  }

  /** @param {boolean} open */
  #setOpen(open) {
    for (const { button } of this.#options) button.setAttribute("aria-disabled", String(!open));
  }
}
