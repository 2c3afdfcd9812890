/** The planet as a control: put a marker on the ring, by pointer or by keys, and confirm it. */

import { button, html, setAttributes } from "../../runner/dom.js";
import { choose, gestureOf, isTaskKey } from "../../runner/input.js";
import { Planet, RING_SHARE, SKY_SHARE, TAU, wholeDegrees, wrap } from "./planet.js";

/** @import { Texts } from "../../runner/texts.js" */
/** @import { Gesture } from "../../runner/types.js" */

/** @type {Record<string, number | undefined>} Degrees clockwise for one press. */
const KEY_STEPS = { ArrowRight: 1, ArrowLeft: -1, ArrowUp: 10, ArrowDown: -10 };
/** A held key moves this many fine steps at a time. */
const HELD_SPEED = 4;

/**
 * @typedef {object} Placement
 * @property {number} angleRad
 * @property {Gesture} gesture What last moved the marker, at the time of the confirmation.
 * @property {number} firstInputAtMs
 * @property {number | null} keyboardStartRad
 * @property {number} diameterPx
 */

export class Dial {
  planet = new Planet();
  #texts;
  #slider;
  #confirm;
  #verdict = html("p", { class: "verdict", "aria-hidden": "true" });
  /** @type {Omit<Placement, "diameterPx"> | null} */
  #placed = null;
  /** @type {number | null} */
  #starRad = null;

  /** @param {Texts} texts */
  constructor(texts) {
    this.#texts = texts;
    const role = { role: "slider", tabindex: 0, "aria-label": texts.plain("dial_label") };
    const range = { "aria-valuemin": 0, "aria-valuemax": 359 };
    this.#slider = html("div", { ...role, ...range }, this.planet.element);
    this.#confirm = button(texts.plain("confirm"));
    // In the middle, the button is equally far from every place on the ring.
    this.element = html("div", { class: "dial" }, this.#slider, this.#confirm, this.#verdict);
  }

  /**
   * @param {AbortSignal} [signal]
   * @param {number | null} [starRad] A star to show meanwhile, for practice.
   * @returns {Promise<Placement>}
   */
  async ask(signal, starRad = null) {
    this.#starRad = starRad;
    this.#show(null);
    this.#verdict.textContent = "";
    this.#confirm.hidden = false;
    this.#slider.focus({ preventScroll: true });

    const listening = new AbortController();
    signal?.addEventListener("abort", () => listening.abort());
    this.#followPointer(listening.signal);
    addEventListener("keydown", (event) => this.#onKey(event), { signal: listening.signal });
    const confirming = { value: null, button: this.#confirm, keys: ["Enter", " "] };
    // The button is disabled, and its keys with it, until the marker is placed.
    const { gesture } = await choose([confirming], signal);
    const placed = /** @type {Omit<Placement, "diameterPx">} */ (this.#placed);
    listening.abort();
    this.#confirm.hidden = true;
    const { input, synthetic } = placed.gesture;
    return {
      ...placed,
      gesture: { atMs: gesture.atMs, input, synthetic: synthetic || gesture.synthetic },
      diameterPx: this.#slider.getBoundingClientRect().width * RING_SHARE,
    };
  }

  /**
   * @param {number | null} starRad
   * @param {string} words
   * @param {boolean} good
   */
  showVerdict(starRad, words, good) {
    this.planet.mark(this.#placed?.angleRad ?? null, starRad);
    this.#verdict.textContent = words;
    this.#verdict.classList.toggle("good", good);
  }

  /** @param {AbortSignal} signal */
  #followPointer(signal) {
    const slider = this.#slider;
    /** @type {number | null} */
    let dragging = null;
    /** @type {(event: PointerEvent) => void} */
    const follow = (event) => {
      // Measured at every event, because zooming or resizing moves the dial.
      const { x, y, width, height } = slider.getBoundingClientRect();
      const right = (2 * (event.clientX - x)) / width - 1;
      const up = 1 - (2 * (event.clientY - y)) / height;
      if (event.type === "pointerdown") {
        if (!event.isPrimary || event.button !== 0 || Math.hypot(right, up) < SKY_SHARE) return;
        dragging = event.pointerId;
        if (event.isTrusted) slider.setPointerCapture(dragging);
      }
      if (event.pointerId === dragging) this.#move(Math.atan2(right, up), event);
    };
    slider.addEventListener("pointerdown", follow, { signal });
    slider.addEventListener("pointermove", follow, { signal });
    for (const end of ["pointerup", "pointercancel"]) {
      slider.addEventListener(end, () => (dragging = null), { signal });
    }
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const degrees = KEY_STEPS[event.key];
    if (!degrees || !isTaskKey(event) || !this.element.isConnected) return;
    event.preventDefault();
    if (this.#placed) {
      const speed = event.repeat && Math.abs(degrees) === 1 ? HELD_SPEED : 1;
      this.#move(this.#placed.angleRad + (degrees * speed * TAU) / 360, event);
    } else if (!event.repeat) {
      // Any fixed start would be a landmark, and would pull answers towards itself.
      const startRad = Math.random() * TAU;
      this.#move(startRad, event, startRad);
    }
  }

  /**
   * @param {number} angleRad
   * @param {UIEvent} event
   * @param {number | null} [keyboardStartRad]
   */
  #move(angleRad, event, keyboardStartRad = null) {
    const first = this.#placed ?? { firstInputAtMs: event.timeStamp, keyboardStartRad };
    this.#show({ ...first, angleRad: wrap(angleRad), gesture: gestureOf(event) });
  }

  /** @param {Omit<Placement, "diameterPx"> | null} placed */
  #show(placed) {
    this.#placed = placed;
    this.planet.mark(placed?.angleRad ?? null, this.#starRad);
    this.#confirm.disabled = !placed;
    const degrees = wholeDegrees(placed?.angleRad ?? 0);
    const words = this.#texts.plain(placed ? "dial_value" : "dial_empty", { degrees });
    setAttributes(this.#slider, { "aria-valuenow": degrees, "aria-valuetext": words });
  }
}
