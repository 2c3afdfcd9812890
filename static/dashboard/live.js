/** Keeps each element that has an `id` and `data-live` as the server would now draw it. */

import { localiseTimes } from "./times.js";

const REFRESH_MS = 2_000;

/**
 * Never two at once, and not while the tab is hidden.
 * @param {() => Promise<void>} work
 * @param {number} pauseMs
 */
export function repeat(work, pauseMs) {
  setTimeout(async () => {
    try {
      if (!document.hidden) await work();
    } finally {
      repeat(work, pauseMs);
    }
  }, pauseMs);
}

/** A page with a stream is told of changes, and need not ask. */
export function keepCurrent() {
  if (!document.querySelector("[data-stream]")) repeat(refresh, REFRESH_MS);
}

async function refresh() {
  if (!document.querySelector("[data-live]")) return;
  const request = fetch(location.href, { headers: { "x-requested-with": "live" } });
  // The banner says when the server is away.
  const reply = await request.catch(() => null);
  if (reply?.ok) updateRegions(await reply.text());
}

/** @param {string} html */
export function updateRegions(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  localiseTimes(page);
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) morph(region, fresh);
  }
}

/**
 * Changes only what differs, so that focus, typing, open sections and clicks under way survive.
 * @param {ChildNode} shown
 * @param {ChildNode} fresh
 */
function morph(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  const sameElement =
    shown instanceof Element &&
    fresh instanceof Element &&
    shown.tagName === fresh.tagName &&
    shown.getAttribute("id") === fresh.getAttribute("id");
  if (!sameElement) return shown.replaceWith(fresh);
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const before = [...shown.childNodes];
  const after = [...fresh.childNodes];
  after.forEach((node, index) => {
    const old = before[index];
    if (old) morph(old, node);
    else shown.append(node);
  });
  for (const surplus of before.slice(after.length)) surplus.remove();
}
