/** Displays that follow one another frame for frame, with a log of how long each lasted. */

/** @import { Board } from "./board.js" */
/** @import { Kit } from "./types.js" */

/** @type {(value: number) => number} */
const hundredths = (value) => Math.round(value * 100) / 100;

export class Displays {
  /** The frame on which the last display ended, and on which the next one starts. */
  atMs;
  /** @type {Record<string, number>} By column. */
  durations = {};
  #clock;
  #markDisplay;
  #board;
  #pausesBefore;
  /** @type {number[]} */
  #framesMs;
  #watching = true;
  #interruption;

  /**
   * @param {Kit} kit
   * @param {Board} board
   * @param {number} startMs The current frame.
   */
  constructor({ clock, markDisplay }, board, startMs) {
    this.#clock = clock;
    this.#markDisplay = markDisplay;
    this.#board = board;
    this.#pausesBefore = clock.pauses;
    this.atMs = startMs;
    this.#framesMs = [startMs];
    this.#interruption = this.#watchFrames();
  }

  /** Whether the task has been paused since the start. */
  get interrupted() {
    return this.#clock.pauses > this.#pausesBefore;
  }

  /**
   * Nothing more is shown after an interruption.
   *
   * @param {string} name
   * @param {Element} contents
   * @param {number} intendedMs
   * @param {Promise<unknown>} [until] Ends the display early.
   */
  async show(name, contents, intendedMs, until) {
    if (this.interrupted || !intendedMs) return;
    this.#board.show(name, contents);
    this.#markDisplay(name, this.atMs);
    const cutShort = until ? Promise.race([until, this.#interruption]) : this.#interruption;
    const endedMs = await this.#clock.after(this.atMs, intendedMs, cutShort);
    this.#board.show("blank");
    this.durations[`${name}_intended_ms`] = intendedMs;
    this.durations[`${name}_actual_ms`] = hundredths(this.#clock.between(this.atMs, endedMs));
    this.atMs = endedMs;
  }

  /** Stops watching the frames, and gives their columns. */
  end() {
    this.#watching = false;
    const { frameMs } = this.#clock;
    const framesMs = [...this.#framesMs, this.atMs];
    const skipped = framesMs.slice(1).map((ms, i) => Math.round((ms - framesMs[i]) / frameMs) - 1);
    return {
      dropped_frames: skipped.reduce((sum, frames) => sum + Math.max(0, frames), 0),
      refresh_hz: hundredths(1000 / frameMs),
    };
  }

  async #watchFrames() {
    while (this.#watching && !this.interrupted) this.#framesMs.push(await this.#clock.frame());
  }
}

/**
 * Runs some displays until they have been seen whole. After an interruption the participant says
 * when to go on, and the displays start again.
 *
 * @template Result
 * @param {Kit} kit
 * @param {Board} board
 * @param {number} startMs
 * @param {(displays: Displays) => Promise<Result>} showAll A result stands, interrupted or not.
 */
export async function showWhole(kit, board, startMs, showAll) {
  for (;;) {
    const displays = new Displays(kit, board, startMs);
    const result = await showAll(displays);
    const frames = displays.end();
    if (result || !displays.interrupted) {
      return { result, durations: displays.durations, frames, startMs, endedMs: displays.atMs };
    }
    await kit.showSlide("paused", { page: "paused_page" });
    startMs = await kit.clock.frame();
  }
}
