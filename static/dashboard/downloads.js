/** Fetches files for `<a download>` and `<form data-download>`, showing progress and any refusal. */

import { Activity, inMegabytes } from "./activity.js";

const SAVING_MS = 60_000;

/** @type {WeakMap<Element, AbortController>} */
const underWay = new WeakMap();

export function watchDownloads() {
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a[download]");
    if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (event.detail < 2) void download(link, new Request(link.href));
  });
}

/**
 * @param {Element} control What was pressed. While its file is on the way, it asks for no other.
 * @param {Request} request
 * @returns {Promise<boolean>} Whether the request was sent.
 */
export async function download(control, request) {
  if (control.ariaBusy) return false;
  const activity = new Activity(control, "Preparing the download. Stay on this page…");
  const { signal } = replacing(control.closest("form") ?? control);
  try {
    const reply = await fetch(request, { signal });
    if (reply.status === 401 || reply.redirected) {
      activity.fail("Nothing was downloaded, because you are signed out. Reload the page.");
    } else if (reply.ok) {
      save(await receive(reply, activity), fileName(reply));
      activity.end();
    } else {
      activity.fail(`Nothing was downloaded. ${(await reply.json()).detail}`);
    }
  } catch {
    if (signal.aborted) activity.end();
    else activity.fail("Nothing was downloaded, because the server did not answer. Try again.");
  }
  return true;
}

/**
 * Another of a form's buttons takes the place of the first, whose work the server then stops.
 * @param {Element} owner
 */
function replacing(owner) {
  const controller = new AbortController();
  underWay.get(owner)?.abort();
  underWay.set(owner, controller);
  return controller;
}

/**
 * @param {Response} reply
 * @param {Activity} activity
 */
function receive(reply, activity) {
  const total = Number(reply.headers.get("content-length"));
  let received = 0;
  const counter = new TransformStream({
    transform(chunk, next) {
      received += chunk.length;
      if (total) activity.advance(`Downloading ${inMegabytes(total)}…`, received / total);
      next.enqueue(chunk);
    },
  });
  return new Response(reply.body?.pipeThrough(counter), { headers: reply.headers }).blob();
}

/** @param {Response} reply */
function fileName(reply) {
  return reply.headers.get("content-disposition")?.match(/filename="(.+?)"/)?.[1] ?? "";
}

/**
 * @param {Blob} content
 * @param {string} name
 */
function save(content, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), SAVING_MS);
}
