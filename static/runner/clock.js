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
 * No frame is given out while the clock is paused, which it is in a hidden tab and behind a dialog.
 */

const INTERVALS_KEPT = 31;
const USUAL_FRAME_MS = 1000 / 60;

export class Clock {
  /** How often the clock has been paused. A change shows that something was interrupted. */
  pauses = 0;
  /** @type {Set<string>} */
  #reasons = new Set();
  #pausedAtMs = 0;
  #pausedForMs = 0;
  /** @type {number[]} */
  #intervalsMs = [];

  constructor() {
    const followVisibility = () => this.setPaused("hidden", document.hidden);
    document.addEventListener("visibilitychange", followVisibility);
    followVisibility();
  }

  get paused() {
    return this.#reasons.size > 0;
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
    const wasPaused = this.paused;
    if (paused) this.#reasons.add(reason);
    else this.#reasons.delete(reason);
    if (this.paused && !wasPaused) {
      this.pauses += 1;
      this.#pausedAtMs = performance.now();
    } else if (wasPaused && !this.paused) {
      this.#pausedForMs += performance.now() - this.#pausedAtMs;
    }
  }

  /** @returns {Promise<number>} The time of the next frame that can be seen. */
  async frame() {
    for (;;) {
      const frameMs = await new Promise(requestAnimationFrame);
      if (!this.paused) return frameMs;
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
    const pausedBeforeMs = this.#pausedForMs;
    let cutShort = false;
    until?.then(() => (cutShort = true));
    let frameMs = await this.frame();
    for (;;) {
      const seenMs = frameMs - startMs - (this.#pausedForMs - pausedBeforeMs);
      if (cutShort || seenMs >= durationMs - this.frameMs / 2) return frameMs;
      const previousMs = frameMs;
      frameMs = await this.frame();
      this.#intervalsMs = [...this.#intervalsMs, frameMs - previousMs].slice(-INTERVALS_KEPT);
    }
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
