/** Logs what happens around the trials of one run: pauses, resizes, spells offline, translation. */

/** @import { Page } from "./main.js" */

const PAUSES = ["tab_hidden", "focus_lost", "too_small", "withdraw_dialog"];
const LAST_NUMBER = 200_000;
const RESIZE_SETTLE_MS = 300;
/** Any reload hides the page for a moment before it goes. */
const UNLOADING_MS = 1000;

export class Journal {
  /** @type {number | null} The trial on show, or whose feedback is. */
  trialIndex = null;
  #outbox;
  #token;
  #run;
  #signal;
  #number = 0;

  /**
   * @param {Page} page
   * @param {string} token
   * @param {number} run
   */
  constructor({ clock, outbox, shell }, token, run) {
    this.#outbox = outbox;
    this.#token = token;
    this.#run = run;
    this.#signal = shell.stopped;
    // By this, an export puts the clocks of all runs on one.
    this.note("clock_origin", performance.timeOrigin, 0);

    /** @type {Map<string, number>} When each spell that is under way began. */
    const spells = new Map();
    /** @type {(name: string, holds: boolean, shortestMs?: number) => void} */
    const follow = (name, holds, shortestMs = 0) => {
      const nowMs = performance.now();
      const sinceMs = spells.get(name) ?? nowMs;
      if (holds) spells.set(name, sinceMs);
      else if (spells.delete(name) && nowMs - sinceMs >= shortestMs)
        this.note(name, nowMs - sinceMs, sinceMs);
    };
    const followAll = () => {
      for (const name of PAUSES) follow(name, clock.reasons.has(name));
      follow("offline", !navigator.onLine);
    };
    clock.addEventListener("change", followAll);
    for (const type of ["offline", "online"]) addEventListener(type, followAll);
    addEventListener("pagehide", () =>
      spells.forEach((_, name) => follow(name, false, UNLOADING_MS)),
    );
    let settling = 0;
    addEventListener("resize", () => {
      clearTimeout(settling);
      settling = setTimeout(() => this.note("resize", innerWidth), RESIZE_SETTLE_MS);
    });
    shell.translation().then(() => this.note("translated"));
  }

  /**
   * @param {string} name
   * @param {number | null} [value]
   * @param {number} [atMs]
   * @param {number | null} [trialIndex]
   */
  note(name, value = null, atMs = performance.now(), trialIndex = this.trialIndex) {
    this.#add({ trial_index: trialIndex, name, at_ms: atMs, value });
  }

  /**
   * @param {string} name
   * @param {string} detail What went wrong, in words.
   */
  report(name, detail) {
    detail = detail.replaceAll("\0", "").slice(0, 500);
    this.#add({ trial_index: this.trialIndex, name, at_ms: performance.now(), detail });
  }

  /** @param {object} event */
  #add(event) {
    if (this.#signal.aborted || this.#number > LAST_NUMBER) return;
    this.#outbox.add(this.#token, "events", { run: this.#run, number: this.#number++, ...event });
  }

  close() {
    this.#signal = AbortSignal.abort();
  }
}
