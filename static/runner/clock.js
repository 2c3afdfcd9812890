/**
 * Time in animation frames, on the page's monotonic clock.
 *
 * Both waits resolve inside the frame that they name, so whatever is drawn straight after the
 * `await` appears on it, and the difference of two results is a measured duration:
 *
 *     const shownMs = await clock.frame();
 *     drawCross();
 *     const endedMs = await clock.after(shownMs, 500);
 *     drawStimulus();
 *
 * No frame is given out while the clock is paused, which it is whenever the participant cannot
 * see the task or answer it.
 */

const INTERVALS_KEPT = 31;
const USUAL_FRAME_MS = 1000 / 60;

/**
 * @typedef {object} Pause
 * @property {number} fromMs
 * @property {number} toMs Infinite while it lasts.
 * @property {Set<string>} reasons All that it has had.
 */

/** Dispatches "change" when a reason to pause comes or goes. */
export class Clock extends EventTarget {
  /** @type {Set<string>} Why it is paused now. */
  reasons = new Set();
  /** @type {Pause[]} */
  history = [];
  /** @type {number[]} */
  #intervalsMs = [];

  get paused() {
    return this.reasons.size > 0;
  }

  /** How often the clock has been paused. A change shows that something was interrupted. */
  get pauses() {
    return this.history.length;
  }

  /** The screen's frame interval: the median of the latest ones. */
  get frameMs() {
    const sorted = [...this.#intervalsMs].sort((a, b) => a - b);
    return sorted[sorted.length >> 1] ?? USUAL_FRAME_MS;
  }

  /**
   * @param {string} reason The clock runs when no reason is left.
   * @param {boolean} paused
   */
  setPaused(reason, paused) {
    if (paused === this.reasons.has(reason)) return;
    const nowMs = performance.now();
    if (!this.paused) this.history.push({ fromMs: nowMs, toMs: Infinity, reasons: new Set() });
    const pause = this.history[this.pauses - 1];
    if (paused) this.reasons.add(reason);
    else this.reasons.delete(reason);
    pause.reasons.add(reason);
    if (!this.paused) pause.toMs = nowMs;
    this.dispatchEvent(new Event("change"));
  }

  /**
   * How long the clock ran from one moment to another.
   *
   * @param {number} fromMs
   * @param {number} toMs
   */
  between(fromMs, toMs) {
    /** @type {(pause: Pause) => number} */
    const overlapMs = (pause) => Math.min(toMs, pause.toMs) - Math.max(fromMs, pause.fromMs);
    const pausedMs = this.history.reduce((sum, pause) => sum + Math.max(0, overlapMs(pause)), 0);
    return Math.max(0, toMs - fromMs - pausedMs);
  }

  /** @returns {Promise<number>} The time of the next frame that can be seen. */
  async frame() {
    for (;;) {
      const frameMs = await new Promise(requestAnimationFrame);
      if (!this.paused) return frameMs;
      await new Promise((resolve) => this.addEventListener("change", resolve, { once: true }));
    }
  }

  /**
   * Waits for the frame nearest to `durationMs` after `startMs`, not counting pauses.
   *
   * @param {number} startMs
   * @param {number} durationMs
   * @param {Promise<unknown>} [until] Ends the wait early, on the frame after it resolves.
   * @returns {Promise<number>} The time of that frame.
   */
  async after(startMs, durationMs, until) {
    let cutShort = false;
    until?.then(() => (cutShort = true));
    let frameMs = await this.frame();
    while (!cutShort && this.between(startMs, frameMs) < durationMs - this.frameMs / 2) {
      const previousMs = frameMs;
      frameMs = await this.frame();
      this.#intervalsMs = [...this.#intervalsMs, frameMs - previousMs].slice(-INTERVALS_KEPT);
    }
    return frameMs;
  }
}

/**
 * For waits that nobody watches, such as between retries.
 *
 * @param {number} durationMs
 * @returns {Promise<void>}
 */
export function sleep(durationMs) {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}
