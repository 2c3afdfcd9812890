/** Reading responses, so that every fresh, deliberate press counts, and nothing else does. */

/** @import { Gesture } from "./types.js" */

/** The usual limit for a double click. */
export const DOUBLE_PRESS_MS = 500;
const DOUBLE_PRESS_PX = 30;
/** Nobody answers a new question faster, but a quick person does within half a second. */
const DOUBLE_ANSWER_KEY_MS = 250;

/** @type {Record<string, string>} The key that each button of a button box stands in for. */
export const BOX_KEYS = {
  left: "ArrowLeft",
  right: "ArrowRight",
  up: "ArrowUp",
  down: "ArrowDown",
  confirm: "Enter",
};

/**
 * @typedef {object} Press
 * @property {number} atMs
 * @property {Gesture["input"]} input
 * @property {string} key Empty for a pointer.
 * @property {number} x
 * @property {number} y
 * @property {EventTarget | null} target
 * @property {boolean} repeat It is the second half of a double press.
 */

/** @type {Press | null} The one that the next click will come from. */
let clicking = null;
/** @type {Press | null} The one that last moved the page on, if nothing has been pressed since. */
let acted = null;
/** @type {WeakMap<Event, Press>} */
const pressOf = new WeakMap();
let repeatsUntilMs = 0;
/** @type {{value: string, keys: string[]}[]} */
let boxButtons = [];
/** @type {WeakSet<Event>} */
const fromBox = new WeakSet();
/** @type {WeakSet<AbortSignal>} Those that end with a trial. Any other stands for a deadline. */
export const trialSignals = new WeakSet();

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/**
 * The second half of a double press would land on whatever the first has brought up, so nothing
 * on the page hears of it.
 *
 * @param {Event} event
 * @param {Omit<Press, "atMs" | "target" | "repeat">} how
 */
function notePress(event, how) {
  const press = { ...how, atMs: event.timeStamp, target: event.target, repeat: false };
  pressOf.set(event, press);
  press.repeat =
    acted?.key === press.key &&
    press.atMs < repeatsUntilMs &&
    Math.hypot(press.x - acted.x, press.y - acted.y) < DOUBLE_PRESS_PX;
  if (press.repeat) swallow(event);
  else acted = null;
  return press;
}

/** @param {KeyboardEvent} event */
function pressesButton(event) {
  const onControl = event.target instanceof Element && event.target.closest("button, a");
  return Boolean(onControl) && ["Enter", " "].includes(event.key) && !fromBox.has(event);
}

/** @param {Record<string, string>} keys What each button types. */
export function useButtonBox(keys) {
  boxButtons = Object.entries(keys).map(([name, key]) => ({ value: BOX_KEYS[name], keys: [key] }));
}

/**
 * Renames the event itself, so that it keeps its time and no task need know of the box.
 *
 * @param {KeyboardEvent} event
 */
function readButtonBox(event) {
  const typing = event.target instanceof Element && event.target.matches("input, textarea");
  const pressed = !typing && optionFor(boxButtons, event);
  if (!pressed || pressesButton(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  fromBox.add(event);
  Object.defineProperties(event, { key: { value: pressed.value }, code: { value: "" } });
}

/**
 * @param {UIEvent} event
 * @returns {Gesture["input"]}
 */
function inputOf(event) {
  if (event instanceof KeyboardEvent) return "keyboard";
  if (event.type === "click" && !event.detail) return "assistive";
  const pointer = event instanceof PointerEvent ? event.pointerType : "";
  return pointer === "touch" || pointer === "pen" ? pointer : "mouse";
}

/** @param {PointerEvent} event */
function onPointerDown(event) {
  clicking = notePress(event, {
    input: inputOf(event),
    key: "",
    x: event.clientX,
    y: event.clientY,
  });
}

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  const how = { input: inputOf(event), key: event.key, x: 0, y: 0 };
  const press = event.repeat ? null : notePress(event, how);
  if (!pressesButton(event)) return;
  if (press) clicking = press;
  // A held Enter would otherwise press each new screen's button in turn.
  else event.preventDefault();
}

/** @param {MouseEvent} event */
function onClick(event) {
  // A click by a screen reader has no press of its own, and counts no clicks.
  const own = clicking && Boolean(clicking.key) !== Boolean(event.detail) ? clicking : null;
  clicking = null;
  if (!own) return;
  // A finger that answered as it landed may lift from something that was not there before.
  if (own.repeat || (own === acted && own.target !== event.target)) swallow(event);
  else pressOf.set(event, own);
}

addEventListener("keydown", readButtonBox, true);
addEventListener("keyup", readButtonBox, true);
addEventListener("pointerdown", onPointerDown, true);
addEventListener("keydown", onKeyDown, true);
addEventListener("click", onClick, true);
addEventListener("input", () => (acted = null), true);

/**
 * Says that an event has moved the page on, so that a repeat of its press is ignored.
 *
 * @param {Event} event
 * @param {number} [forMs]
 */
export function actOn(event, forMs = DOUBLE_PRESS_MS) {
  acted = pressOf.get(event) ?? null;
  repeatsUntilMs = (acted?.atMs ?? 0) + forMs;
}

/**
 * A click takes its time and its device from its press: Safari calls every click a mouse's.
 *
 * @param {UIEvent} event
 * @returns {Gesture}
 */
export function gestureOf(event) {
  const { atMs, input } = pressOf.get(event) ?? { atMs: event.timeStamp, input: inputOf(event) };
  return { atMs, input, synthetic: !event.isTrusted };
}

function isCovered() {
  return Boolean(document.querySelector("#pause-cover:not([hidden]), dialog[open]"));
}

/**
 * Whether a key press is meant for the task, and not for the browser or a control around it.
 *
 * @param {KeyboardEvent} event
 */
export function isTaskKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  return !isCovered() && !pressesButton(event);
}

/**
 * @template Value
 * @typedef {object} Option
 * @property {Value} value
 * @property {Element} button
 * @property {string[]} [keys] As in `KeyboardEvent.key`, in either case.
 */

/**
 * The option for the letter that a key typed or, failing that, for the one printed on it. Keyboards
 * for other scripts also bear the Latin letters of the American layout, and all bear its digits.
 *
 * @template {{keys?: string[]}} Keyed
 * @param {Keyed[]} options
 * @param {KeyboardEvent} event Autofill sends one with no key.
 */
function optionFor(options, { key = "", code = "" }) {
  /** @type {(name: string) => Keyed | undefined} */
  const named = (name) =>
    options.find(({ keys }) => keys?.some((each) => each.toLowerCase() === name.toLowerCase()));
  const otherLatinLetter = code.startsWith("Key") && /^\p{Script=Latin}$/u.test(key);
  const printed = otherLatinLetter ? key : code.replace(/^(Key|Digit|Numpad)/, "");
  return named(key) ?? named(printed);
}

/**
 * Waits for one of some buttons or their keys. A held key, the second half of a double press and a
 * press begun before the call do not count.
 *
 * Against a deadline, a button answers as it goes down, like a key, and even a quick repeat of the
 * last answer counts: waiting for the lift, or ignoring a press, could cost the trial.
 *
 * @template Value
 * @param {Option<Value>[]} options
 * @param {AbortSignal} [signal] The trial's, or one of the task's that aborts at a deadline. The
 *   promise then never resolves.
 * @returns {Promise<{value: Value, gesture: Gesture}>}
 */
export function choose(options, signal) {
  const sinceMs = performance.now();
  const timed = Boolean(signal && !trialSignals.has(signal));
  if (timed) acted = null;
  const listening = new AbortController();
  const until = { signal: listening.signal };
  /** @type {(open: boolean) => void} */
  const markTimed = (open) =>
    options.forEach(({ button }) => button.toggleAttribute("data-timed", open));
  const stop = () => {
    listening.abort();
    markTimed(false);
  };
  markTimed(timed);
  signal?.addEventListener("abort", stop, until);
  if (signal?.aborted) stop();
  return new Promise((resolve) => {
    /** @type {(option: Option<Value>, event: Event) => void} */
    const accept = ({ value, button }, event) => {
      const gesture = gestureOf(/** @type {UIEvent} */ (event));
      if (gesture.atMs < sinceMs || !button.isConnected || button.matches(":disabled")) return;
      const onStage = button.closest(".stage");
      if (onStage && isCovered()) return;
      stop();
      const answerKey = onStage && options.length > 1 && event.type === "keydown";
      actOn(event, answerKey ? DOUBLE_ANSWER_KEY_MS : DOUBLE_PRESS_MS);
      resolve({ value, gesture });
    };
    /** @type {(event: KeyboardEvent) => void} */
    const onKey = (event) => {
      const option = optionFor(options, event);
      if (!option?.button.isConnected || !isTaskKey(event)) return;
      event.preventDefault();
      if (!event.repeat) accept(option, event);
    };
    addEventListener("keydown", onKey, until);
    for (const option of options) {
      /** @type {(event: Event) => void} */
      const onPointer = (event) => {
        if (!(/** @type {MouseEvent} */ (event).button)) accept(option, event);
      };
      option.button.addEventListener("click", onPointer, until);
      if (timed) option.button.addEventListener("pointerdown", onPointer, until);
    }
  });
}
