/** Moving a point with keys or buttons: a press nudges it, and holding on makes it glide. */

import { isTaskKey } from "../../runner/input.js";
import { HIGHEST, LOWEST } from "./types.js";

/** @import { Clock } from "../../runner/clock.js" */

/** @typedef {{axis: number, direction: number, key: string, button: HTMLElement}} Control */

const NUDGE = 2;
const GLIDE_AFTER_MS = 250;
const GLIDE_PER_MS = 0.04;

/**
 * @param {Clock} clock
 * @param {Control[]} controls
 * @param {number[]} start
 * @param {(atMs: number, position: number[]) => void} onMove Given whole numbers, as they change.
 * @param {AbortSignal} signal
 */
export async function steer(clock, controls, start, onMove, signal) {
  const exact = [...start];
  /** @type {Map<Control, number>} When each one that is held begins to glide. */
  const held = new Map();

  /** @type {(control: Control, distance: number, atMs: number) => void} */
  const move = ({ axis, direction }, distance, atMs) => {
    const before = Math.round(exact[axis]);
    exact[axis] = Math.min(HIGHEST, Math.max(LOWEST, exact[axis] + direction * distance));
    if (Math.round(exact[axis]) !== before) onMove(atMs, exact.map(Math.round));
  };

  for (const control of controls) {
    const nudge = (/** @type {Event} */ event) => move(control, NUDGE, event.timeStamp);
    const press = (/** @type {Event} */ event) => {
      held.set(control, event.timeStamp + GLIDE_AFTER_MS);
      nudge(event);
    };
    listen(control, { nudge, press, release: () => held.delete(control) }, signal);
  }

  // The glide goes by time and not by frames, so that it is as fast on every screen.
  let { pauses } = clock;
  for (let lastMs = await clock.frame(); ; ) {
    const frameMs = await clock.frame();
    if (signal.aborted) return;
    if (clock.pauses > pauses) held.clear();
    for (const [control, sinceMs] of held) {
      move(control, GLIDE_PER_MS * Math.max(0, frameMs - Math.max(lastMs, sinceMs)), frameMs);
    }
    [lastMs, pauses] = [frameMs, clock.pauses];
  }
}

/**
 * @param {Control} control
 * @param {Record<"nudge" | "press" | "release", (event: Event) => void>} actions
 * @param {AbortSignal} signal
 */
function listen({ key, button }, { nudge, press, release }, signal) {
  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => {
    if (event.key !== key || !isTaskKey(event)) return;
    event.preventDefault();
    if (!event.repeat) press(event);
  };
  addEventListener("keydown", onKeyDown, { signal });
  addEventListener("keyup", (event) => event.key === key && release(event), { signal });
  addEventListener("blur", release, { signal });

  button.addEventListener("pointerdown", (event) => !event.button && press(event), { signal });
  for (const type of ["pointerup", "pointerleave", "pointercancel"]) {
    button.addEventListener(type, release, { signal });
  }
  // A key or a screen reader clicks without any pointer going down.
  button.addEventListener("click", (event) => !event.detail && nudge(event), { signal });
  // Focus would take Enter away from planting, and a long touch would open a menu.
  for (const type of ["mousedown", "contextmenu"]) {
    button.addEventListener(type, (event) => event.preventDefault(), { signal });
  }
}
