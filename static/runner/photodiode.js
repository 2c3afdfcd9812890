/** A black patch in a corner of the window, which is white for one frame at a time. */

import { html } from "./dom.js";

export class Photodiode {
  #patch = html("div", { id: "photodiode", "aria-hidden": "true" });
  #flashes = 0;

  /**
   * @param {string} corner
   * @param {number} sidePx
   */
  constructor(corner, sidePx) {
    document.body.dataset.photodiode = corner;
    document.body.style.setProperty("--photodiode", `${sidePx}px`);
    document.body.append(this.#patch);
  }

  /** Call it inside the frame that is to be marked. */
  flash() {
    const flash = ++this.#flashes;
    this.#patch.classList.add("lit");
    requestAnimationFrame(() => flash === this.#flashes && this.#patch.classList.remove("lit"));
  }
}
