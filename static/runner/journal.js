/** Logs what happens around the trials of one run: hidden tabs, resizes and spells offline. */

/** @import { Outbox } from "./outbox.js" */

const LAST_NUMBER = 10_000;
const RESIZE_SETTLE_MS = 300;

export class Journal {
  /** @type {number | null} The trial on show. */
  trialIndex = null;
  #outbox;
  #token;
  #run;
  #number = 0;
  #open = true;

  /**
   * @param {Outbox} outbox
   * @param {string} token
   * @param {number} run
   */
  constructor(outbox, token, run) {
    this.#outbox = outbox;
    this.#token = token;
    this.#run = run;

    const followTab = this.#spell("tab_hidden", () => document.hidden);
    document.addEventListener("visibilitychange", followTab);
    const followNetwork = this.#spell("offline", () => !navigator.onLine);
    addEventListener("offline", followNetwork);
    addEventListener("online", followNetwork);
    let settling = 0;
    addEventListener("resize", () => {
      clearTimeout(settling);
      settling = setTimeout(() => this.note("resize", innerWidth), RESIZE_SETTLE_MS);
    });
  }

  /**
   * @param {string} name
   * @param {number | null} [value]
   * @param {number} [atMs]
   */
  note(name, value = null, atMs = performance.now()) {
    if (!this.#open || this.#number > LAST_NUMBER) return;
    const place = { run: this.#run, number: this.#number++, trial_index: this.trialIndex };
    this.#outbox.add(this.#token, "events", { ...place, name, at_ms: atMs, value });
  }

  close() {
    this.#open = false;
  }

  /**
   * A listener that notes each stretch during which `holds` was true, with its duration.
   *
   * @param {string} name
   * @param {() => boolean} holds
   */
  #spell(name, holds) {
    /** @type {number | null} */
    let sinceMs = null;
    return () => {
      if (holds()) {
        sinceMs ??= performance.now();
      } else if (sinceMs !== null) {
        this.note(name, performance.now() - sinceMs, sinceMs);
        sinceMs = null;
      }
    };
  }
}
