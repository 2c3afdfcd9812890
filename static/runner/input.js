/** Reading responses, so that only a fresh, deliberate action counts as one. */

/** @import { Gesture } from "./types.js" */

/** @typedef {{atMs: number, byKey: boolean}} Press */

/** @type {Press | null} The latest press that has led to no click yet. */
let press = null;
/** @type {WeakMap<Event, Press | null>} */
const pressBefore = new WeakMap();

/** @param {KeyboardEvent} event */
function pressesButton(event) {
  const onControl = event.target instanceof Element && event.target.closest("button, a");
  return Boolean(onControl) && ["Enter", " "].includes(event.key);
}

const early = { capture: true };
addEventListener("pointerdown", (down) => (press = { atMs: down.timeStamp, byKey: false }), early);
addEventListener("pointercancel", () => (press = null), early);
addEventListener(
  "keydown",
  (event) => {
    if (!pressesButton(event)) return;
    // A held Enter would otherwise press each new screen's button in turn.
    if (event.repeat) event.preventDefault();
    else press = { atMs: event.timeStamp, byKey: true };
  },
  early,
);
addEventListener(
  "click",
  (event) => {
    pressBefore.set(event, press);
    press = null;
  },
  early,
);

/**
 * @param {UIEvent} event
 * @returns {Gesture["input"]}
 */
function inputOf(event) {
  if (event instanceof KeyboardEvent || pressBefore.get(event)?.byKey) return "keyboard";
  const pointer = event instanceof PointerEvent ? event.pointerType : "";
  if (pointer === "mouse" || pointer === "touch" || pointer === "pen") return pointer;
  return event.detail > 0 ? "mouse" : "assistive";
}

/**
 * A click is timed from its press and not its release, so that it compares with a key.
 *
 * @param {UIEvent} event
 * @returns {Gesture}
 */
export function gestureOf(event) {
  const atMs = pressBefore.get(event)?.atMs ?? event.timeStamp;
  return { atMs, input: inputOf(event), synthetic: !event.isTrusted };
}

/**
 * Whether a key press is meant for the task, and not for the browser or a control around it.
 *
 * @param {KeyboardEvent} event
 */
export function isTaskKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  return !document.querySelector("dialog[open]") && !pressesButton(event);
}

/**
 * @template Value
 * @typedef {object} Option
 * @property {Value} value
 * @property {HTMLElement} button
 * @property {string[]} [keys] As in `KeyboardEvent.key`, in either case.
 */

/**
 * Waits for one of some buttons or their keys. A held key, the second half of a double click and
 * any press begun before the call do not count.
 *
 * @template Value
 * @param {Option<Value>[]} options
 * @param {AbortSignal} [signal] Stops listening, as at a deadline. The promise then never resolves.
 * @returns {Promise<{value: Value, gesture: Gesture}>}
 */
export function choose(options, signal) {
  const sinceMs = performance.now();
  const listening = new AbortController();
  signal?.addEventListener("abort", () => listening.abort());
  return new Promise((resolve) => {
    /** @type {(option: Option<Value>, event: UIEvent) => void} */
    const accept = ({ value, button }, event) => {
      const gesture = gestureOf(event);
      if (gesture.atMs < sinceMs || !button.isConnected) return;
      listening.abort();
      resolve({ value, gesture });
    };
    /** @type {(event: KeyboardEvent) => void} */
    const onKey = (event) => {
      const pressed = event.key.toLowerCase();
      const option = options.find(({ keys }) => keys?.some((key) => key.toLowerCase() === pressed));
      if (!option?.button.isConnected || !isTaskKey(event)) return;
      event.preventDefault();
      if (!event.repeat) accept(option, event);
    };
    addEventListener("keydown", onKey, { signal: listening.signal });
    for (const option of options) {
      /** @type {(event: MouseEvent) => void} */
      const onClick = (event) => {
        if (event.detail <= 1) accept(option, event);
      };
      option.button.addEventListener("click", onClick, { signal: listening.signal });
    }
  });
}
