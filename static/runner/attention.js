/** Pauses the task, and covers it, whenever the participant cannot see it or answer it. */

/** @import { Page } from "./main.js" */

/** So that the click which brings the window back lands on the cover, and answers nothing. */
const REFOCUS_MS = 200;
const SMALLEST_STAGE_PX = { width: 280, height: 190 };
/** The reasons that a cover explains, each with the text `REASON_page`. */
const EXPLAINED = ["too_small", "focus_lost"];

/** @param {Page} page */
export function watchAttention({ clock, shell }) {
  const followVisibility = () => clock.setPaused("tab_hidden", document.hidden);
  document.addEventListener("visibilitychange", followVisibility);
  followVisibility();

  let refocusing = 0;
  addEventListener("blur", () => {
    clearTimeout(refocusing);
    refocusing = 0;
    clock.setPaused("focus_lost", true);
  });
  const refocus = () => {
    if (!clock.reasons.has("focus_lost")) return;
    refocusing ||= setTimeout(() => clock.setPaused("focus_lost", false), REFOCUS_MS);
  };
  // Tablets do not always say that the focus is back, but any input shows it.
  for (const type of ["focus", "pointerdown", "keydown"]) addEventListener(type, refocus);

  const followFit = () => clock.setPaused("too_small", !fits(shell.stage));
  new MutationObserver(followFit).observe(shell.stage, { childList: true, subtree: true });
  new ResizeObserver(followFit).observe(shell.stage);
  for (const type of ["resize", "scroll"]) visualViewport?.addEventListener(type, followFit);

  shell.stopped.addEventListener("abort", () => clock.setPaused("stopped", true));
  clock.addEventListener("change", () => {
    const reason = EXPLAINED.find((each) => clock.reasons.has(each));
    shell.cover(clock.paused, reason && `${reason}_page`);
  });
}

/**
 * Whether there is room for a display, and every answer is in view, with any pinch zoom.
 *
 * @param {HTMLElement} stage
 */
function fits(stage) {
  if (!stage.isConnected || !visualViewport) return true;
  const { offsetLeft, offsetTop, width, height } = visualViewport;
  const roomy =
    Math.min(width, stage.offsetWidth) >= SMALLEST_STAGE_PX.width &&
    Math.min(height, stage.offsetHeight) >= SMALLEST_STAGE_PX.height;
  /** @type {(button: Element) => boolean} */
  const inView = (button) => {
    const box = button.getBoundingClientRect();
    const x = box.x + box.width / 2 - offsetLeft;
    const y = box.y + box.height / 2 - offsetTop;
    return !box.width || (x > 0 && x < width && y > 0 && y < height);
  };
  return roomy && [...stage.querySelectorAll("button")].every(inView);
}
