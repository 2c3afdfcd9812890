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
export function morph(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element)) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (belongsToReader(shown, name) || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  morphChildren(shown, fresh);
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function morphChildren(shown, fresh) {
  const unmatched = [...shown.childNodes];
  const children = [...fresh.childNodes].map((node) => {
    const index = unmatched.findIndex((old) => identity(old) === identity(node));
    const [old] = index < 0 ? [] : unmatched.splice(index, 1);
    if (old) morph(old, node);
    return old ?? node;
  });
  for (const gone of unmatched) gone.remove();
  // Moving an element takes its focus away, so the text between elements moves instead.
  for (const child of children) if (!(child instanceof Element)) child.remove();
  let next = shown.firstChild;
  for (const child of children) {
    if (child === next) next = child.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/**
 * @param {Element} element
 * @param {string} attribute
 */
function belongsToReader(element, attribute) {
  // With a new key between two clicks, the server would take the second for a new submission.
  const kept = "input[type=text], input[name=form_key]";
  return ["open", "aria-busy"].includes(attribute) || (attribute === "value" && element.matches(kept));
}

/** @param {ChildNode} node */
function identity(node) {
  return node instanceof Element ? `${node.tagName}#${node.getAttribute("id")}` : node.nodeName;
}
