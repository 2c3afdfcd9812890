/** Sending a form: confirming, showing progress, and telling a new press from a repeated one. */

import { Activity, inMegabytes } from "./activity.js";
import { download } from "./downloads.js";

const SAME_PRESS_MS = 2_000;

/** @type {Activity | undefined} */
let sending;

export function watchForms() {
  // The second half of a double click may land on the next page, on quite another button.
  document.addEventListener("click", (event) => {
    const button = event.target instanceof Element && event.target.closest("button");
    if (event.detail > 1 && button && button.type === "submit") event.preventDefault();
  });
  document.addEventListener("submit", submit);
  document.addEventListener("click", followSlowLink);
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted) return;
    sending?.end();
    renewKeys(document);
  });
  Reflect.get(window, "navigation")?.addEventListener("navigate", endProgressIfStopped);
}

/** @param {{signal: AbortSignal}} navigation */
function endProgressIfStopped({ signal }) {
  const own = sending;
  // A second press also stops the first one's navigation, and has progress of its own by then.
  signal.addEventListener("abort", () => own === sending && own?.end());
}

/**
 * For a link whose page waits for another service.
 * @param {MouseEvent} event
 */
function followSlowLink(event) {
  const link = event.target instanceof Element && event.target.closest("a[data-slow]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.ariaBusy) return event.preventDefault();
  sending?.end();
  sending = new Activity(link, `${link.textContent}: working…`);
}

/** @param {SubmitEvent} event */
function submit(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const button = event.submitter ?? form;
  const question = form.dataset.confirm;
  if (question && !button.ariaBusy && !confirm(question)) event.preventDefault();
  if (event.defaultPrevented) return;
  const fields = new FormData(form, event.submitter);
  if ("download" in form.dataset) {
    event.preventDefault();
    void download(button, requestOf(form, fields)).then((sent) => sent && renewKeys(form));
  } else if (form.getAttribute("target")) {
    setTimeout(() => renewKeys(form), SAME_PRESS_MS);
  } else {
    sending?.end();
    sending = new Activity(button, `${event.submitter?.textContent ?? "Form"}: ${workOn(fields)}`);
  }
}

/** @param {FormData} fields */
function workOn(fields) {
  const files = [...fields.values()].filter((value) => value instanceof File);
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  return bytes ? `sending and reading ${inMegabytes(bytes)}…` : "working…";
}

/**
 * By attribute, since a control called "action" or "method" hides the form's own property.
 * @param {HTMLFormElement} form
 * @param {FormData} fields
 */
function requestOf(form, fields) {
  const url = new URL(form.getAttribute("action") ?? "", location.href);
  if (form.getAttribute("method") === "post") return new Request(url, { method: "POST", body: fields });
  url.search = String(new URLSearchParams([...fields].map(([name, value]) => [name, String(value)])));
  return new Request(url);
}

/**
 * For a page that is used again without being drawn again.
 * @param {ParentNode} parent
 */
function renewKeys(parent) {
  for (const key of parent.querySelectorAll("input[name=form_key]")) {
    key.setAttribute("value", crypto.getRandomValues(new Uint32Array(8)).join("-"));
  }
}
