/** Reading responses, so that only a fresh, deliberate action counts as one. */

/** @import { Gesture } from "./types.js" */

/** A button that is pressed by key gets a click which, like a screen reader's, names no pointer. */
const KEY_TO_CLICK_MS = 1000;
let lastKeyMs = -Infinity;

addEventListener(
  "keydown",
  (event) => {
    lastKeyMs = event.timeStamp;
    // A held Enter would otherwise press each new screen's button in turn.
    const onButton = event.target instanceof HTMLButtonElement;
    if (event.repeat && onButton && ["Enter", " "].includes(event.key)) event.preventDefault();
  },
  { capture: true },
);

/**
 * @param {UIEvent} event
 * @returns {Gesture["input"]}
 */
function inputOf(event) {
  if (event instanceof KeyboardEvent) return "keyboard";
  const pointer = event instanceof PointerEvent ? event.pointerType : "";
  if (pointer === "mouse" || pointer === "touch" || pointer === "pen") return pointer;
  if (event.detail > 0) return "mouse";
  return event.timeStamp - lastKeyMs < KEY_TO_CLICK_MS ? "keyboard" : "assistive";
}

/**
 * @param {UIEvent} event
 * @returns {Gesture}
 */
export function gestureOf(event) {
  return { atMs: event.timeStamp, input: inputOf(event), synthetic: !event.isTrusted };
}

/**
 * Whether a key press is meant for the task, and not for the browser or a control around it.
 *
 * @param {KeyboardEvent} event
 */
export function isTaskKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  if (document.querySelector("dialog[open]")) return false;
  const onControl = event.target instanceof Element && event.target.closest("button, a");
  return !(onControl && ["Enter", " "].includes(event.key));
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
 * anything done before the call do not count.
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
      if (event.timeStamp < sinceMs || !button.isConnected) return;
      listening.abort();
      resolve({ value, gesture: gestureOf(event) });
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
