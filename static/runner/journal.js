/** Logs what happens around the trials of one run: pauses, resizes, spells offline, translation. */

/** @import { Page } from "./main.js" */

const LAST_NUMBER = 10_000;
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

    /** @type {(shortestMs: number) => void} */
    const notePause = (shortestMs) => {
      const { fromMs, reasons } = clock.history[clock.pauses - 1];
      const lastedMs = performance.now() - fromMs;
      if (lastedMs >= shortestMs) for (const name of reasons) this.note(name, lastedMs, fromMs);
    };
    clock.addEventListener("change", () => clock.paused || notePause(0));
    addEventListener("pagehide", () => clock.paused && notePause(UNLOADING_MS));

    let offlineMs = performance.now();
    addEventListener("offline", () => (offlineMs = performance.now()));
    addEventListener("online", () =>
      this.note("offline", performance.now() - offlineMs, offlineMs),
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
   */
  note(name, value = null, atMs = performance.now()) {
    if (this.#signal.aborted || this.#number > LAST_NUMBER) return;
    const place = { run: this.#run, number: this.#number++, trial_index: this.trialIndex };
    this.#outbox.add(this.#token, "events", { ...place, name, at_ms: atMs, value });
  }

  close() {
    this.#signal = AbortSignal.abort();
  }
}
