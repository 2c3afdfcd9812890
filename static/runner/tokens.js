/** Which sessions this browser holds, and which of them is this tab's. */

import { keepInTab } from "./storage.js";

/** @import { Page } from "./main.js" */

/** In the address of a preview, so that neither a reload nor a copy of it starts a real session. */
export const PREVIEW_MARK = "#preview";
/** Likewise for a lab session, whose browser will be the next person's too. */
export const LAB_MARK = "#lab";

/** @returns {string | undefined} */
export function tabToken() {
  return history.state?.token;
}

/** Moves the token of a link that a researcher issued from the address into the tab. */
export function takeIssuedToken() {
  const token = location.hash.match(/^#token=([\w-]*)/)?.[1];
  // Until the server has said that it is real, it is treated as a preview's.
  if (token !== undefined) keepInTab({ token }, PREVIEW_MARK);
  return token;
}

/**
 * A preview is held by its tab alone, and so is a lab session.
 *
 * @param {Page} page
 * @param {string} token
 * @param {string} kind
 * @param {boolean} [inLab]
 */
export function holdInTab(page, token, kind, inLab = false) {
  const mark = kind !== "real" ? PREVIEW_MARK : inLab ? LAB_MARK : "";
  keepInTab({ token }, mark);
  if (mark || visitorsTokens(page).includes(token)) return;
  const { slug, visitor } = page.entry;
  page.store.put(`token/${slug}/${visitor}/${Date.now()}/${token}/`, token);
}

/**
 * @param {Page} page
 * @returns {string[]} Those for this link's recruited person, or for the open link. Newest first.
 */
export function visitorsTokens({ entry, store }) {
  return store.list(`token/${entry.slug}/${entry.visitor}/`).reverse();
}

/**
 * @param {Page} page
 * @returns {string[]} Those of anyone who has begun this study here.
 */
export function studysTokens({ entry, store }) {
  return store.list(`token/${entry.slug}/`);
}

export function newToken() {
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
