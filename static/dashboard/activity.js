/** Shows that something which the researcher asked for is under way, or has failed. */

const QUIET_MS = 300;
const TICK_MS = 250;

const tray = /** @type {HTMLElement} */ (document.getElementById("activity"));

/** A spinner on the control at once and, if it takes a while, a card with the time so far. */
export class Activity {
  #control;
  #began = performance.now();
  #timer = setInterval(() => this.#tick(), TICK_MS);
  #card = document.createElement("div");
  #words = document.createElement("span");
  #clock = document.createElement("small");
  #bar = document.createElement("progress");

  /**
   * @param {Element} control What was pressed.
   * @param {string} words
   */
  constructor(control, words) {
    this.#control = control;
    control.setAttribute("aria-busy", "true");
    this.#words.textContent = words;
    // A screen reader would otherwise read out every second.
    this.#clock.ariaHidden = this.#bar.ariaHidden = "true";
    this.#card.append(this.#words, this.#clock, this.#bar);
    for (const failure of tray.querySelectorAll(".bad")) failure.remove();
  }

  #tick() {
    const elapsed = performance.now() - this.#began;
    this.#clock.textContent = `${Math.floor(elapsed / 1_000)} s`;
    if (elapsed > QUIET_MS && !this.#card.isConnected) tray.append(this.#card);
  }

  /**
   * @param {string} words
   * @param {number} [share] How much is done, from 0 to 1, if that is known.
   */
  advance(words, share) {
    if (this.#words.textContent !== words) this.#words.textContent = words;
    if (share !== undefined) this.#bar.value = share;
  }

  end() {
    clearInterval(this.#timer);
    this.#control.removeAttribute("aria-busy");
    this.#card.remove();
  }

  /** @param {string} reason */
  fail(reason) {
    this.end();
    const dismiss = document.createElement("button");
    dismiss.className = "small";
    dismiss.textContent = "Dismiss";
    dismiss.addEventListener("click", () => this.#card.remove());
    this.#words.textContent = reason;
    this.#card.className = "notice bad";
    this.#card.replaceChildren(this.#words, dismiss);
    tray.append(this.#card);
  }
}

/** @param {number} bytes */
export function inMegabytes(bytes) {
  return `${Math.max(bytes / 1e6, 0.1).toFixed(1)} MB`;
}
