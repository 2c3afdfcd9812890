/** Pauses the task, and covers it, whenever the participant cannot see it or answer it. */

/** @import { Page } from "./main.js" */

/**
 * A change of focus counts only after this long. A tab that is about to be hidden has then lost no
 * focus, and the click that brings a window back lands on the cover.
 */
const FOCUS_SETTLE_MS = 200;
const FIT_RECHECK_MS = 300;
const SMALLEST_STAGE_PX = { width: 280, height: 190 };
/** The reasons that a cover explains, each with the text `REASON_page`. */
const EXPLAINED = ["too_small", "focus_lost"];

/** @param {Page} page */
export function watchAttention({ clock, shell }) {
  let focused = true;
  let settling = 0;
  const follow = () => {
    clock.setPaused("tab_hidden", document.hidden);
    if (!focused) clock.setPaused("unsettled", true);
    clearTimeout(settling);
    settling = setTimeout(() => {
      clock.setPaused("focus_lost", !focused && !document.hidden);
      clock.setPaused("unsettled", !focused);
    }, FOCUS_SETTLE_MS);
  };
  document.addEventListener("visibilitychange", follow);
  // Tablets do not always say that the focus is back, but any input shows it.
  for (const type of ["blur", "focus", "pointerdown", "keydown"]) {
    addEventListener(type, ({ isTrusted }) => {
      // The keyboard has only gone to an experiment's frame, which says so if it loses it.
      const inFrame = document.activeElement instanceof HTMLIFrameElement;
      if (isTrusted && type === "blur" && inFrame) return;
      if (focused === (type !== "blur")) return;
      focused = !focused;
      follow();
    });
  }
  follow();

  const followFit = () => clock.setPaused("too_small", !fits(shell.stage));
  const timedAnswers = { attributeFilter: ["data-timed"], subtree: true };
  new MutationObserver(followFit).observe(shell.stage, timedAnswers);
  new ResizeObserver(followFit).observe(shell.stage);
  // No one event tells of pinching, scrolling and a task's own animations.
  setInterval(followFit, FIT_RECHECK_MS);

  shell.stopped.addEventListener("abort", () => clock.setPaused("stopped", true));
  clock.addEventListener("change", () => {
    const reason = EXPLAINED.find((each) => clock.reasons.has(each));
    shell.cover(clock.paused, reason && `${reason}_page`);
  });
}

/**
 * Whether there is room for a display, and every answer that has a deadline is in view.
 *
 * @param {HTMLElement} stage
 */
function fits(stage) {
  if (!stage.isConnected || !visualViewport) return true;
  const { offsetLeft, offsetTop, width, height } = visualViewport;
  const roomy =
    stage.offsetWidth >= SMALLEST_STAGE_PX.width && stage.offsetHeight >= SMALLEST_STAGE_PX.height;
  /** @type {(button: Element) => boolean} */
  const inView = (button) => {
    const box = button.getBoundingClientRect();
    const x = box.x + box.width / 2 - offsetLeft;
    const y = box.y + box.height / 2 - offsetTop;
    return !box.width || (x > 0 && x < width && y > 0 && y < height);
  };
  return roomy && [...stage.querySelectorAll("[data-timed]")].every(inView);
}
