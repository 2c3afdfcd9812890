/** The keyboard, and the way to withdraw. */

/** @param {Tell} tell */
function followFocus(tell) {
  /** @type {any} */
  let focused;
  addEventListener("focusin", ({ target }) => (focused = target));
  addEventListener("blur", () => setTimeout(() => document.hasFocus() || tell("blur")));
  addEventListener("focus", () => {
    tell("focus");
    if (document.activeElement === document.body) focused?.focus?.({ preventScroll: true });
  });
}

/**
 * Full screen hides the page around the frame. That page still asks whether they mean it.
 *
 * @param {Tell} tell
 * @param {string} [withdrawLabel]
 */
function offerWithdrawalInFullScreen(tell, withdrawLabel) {
  const corner = document.createElement("yoked-withdraw");
  const withdraw = Object.assign(document.createElement("button"), { tabIndex: -1 });
  withdraw.textContent = withdrawLabel ?? "";
  withdraw.style.cssText =
    "position:fixed;top:4px;right:4px;z-index:2147483647;padding:4px 10px;border:0;" +
    "border-radius:12px;background:#eee;color:#444;font:13px system-ui,sans-serif;cursor:pointer";
  corner.attachShadow({ mode: "open" }).append(withdraw);
  for (const type of ["pointerdown", "mousedown", "click"]) {
    withdraw.addEventListener(type, (event) => {
      event.preventDefault();
      event.stopPropagation();
      if (type === "click") tell("withdraw");
    });
  }
  document.addEventListener("fullscreenchange", () => {
    if (document.fullscreenElement && withdrawLabel) document.fullscreenElement.append(corner);
    else corner.remove();
  });
}
