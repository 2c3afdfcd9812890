/** A study's own pictures. They are fetched ahead and held, so that none is ever waited for. */

import { sleep } from "./clock.js";
import { html } from "./dom.js";

/** @import { Script } from "./messages.js" */
/** @import { Shell } from "./shell.js" */

const PAUSES_MS = [500, 1000, 2000, 4000];
const FIRST_PATIENCE_MS = 60_000;
// The server escapes everything else in a page, so only its own pictures can match.
const IN_A_PAGE = /(<img src=")([^"]+)/g;

/** @type {Map<string, HTMLImageElement>} By address. */
const held = new Map();

/**
 * Nobody can agree to a page of which a part is missing.
 *
 * @param {Shell} shell
 */
export async function loadConsentPictures(shell) {
  await loadAll(shell, addressesIn(shell.texts.plain("consent_page")));
}

/**
 * Those of the trials, and of every page after the consent.
 *
 * @param {Shell} shell
 * @param {Script} script
 * @returns {Promise<HTMLImageElement[]>} The trials', in order, each with its description as `alt`.
 */
export async function loadPictures(shell, { pictures, texts }) {
  const pages = Object.keys(texts).filter((key) => key.endsWith("_page") && key !== "consent_page");
  const inPages = pages.flatMap((key) => addressesIn(texts[key]));
  await loadAll(shell, [...pictures.map(({ address }) => address), ...inPages]);
  return pictures.map(({ address, description }) =>
    Object.assign(/** @type {HTMLImageElement} */ (held.get(address)), { alt: description }),
  );
}

/** @param {string} markup */
export function withHeldPictures(markup) {
  return markup.replace(IN_A_PAGE, (_, start, address) => start + (held.get(address)?.src ?? address));
}

/** @param {string} markup */
function addressesIn(markup) {
  return [...markup.matchAll(IN_A_PAGE)].map((found) => found[2]);
}

/**
 * Throws if one is still missing after several tries, which stops the page with a way to reload.
 *
 * @param {Shell} shell
 * @param {string[]} addresses
 */
async function loadAll(shell, addresses) {
  const missing = () => [...new Set(addresses)].filter((address) => !held.has(address));
  for (let tries = 0; missing().length; tries++) {
    if (tries > PAUSES_MS.length) throw new Error(shell.texts.plain("error_picture"));
    const words = shell.texts.plain(tries ? "loading_again" : "loading");
    shell.show("loading", html("div", { class: "spinner", "aria-hidden": "true" }), html("p", {}, words));
    if (tries) await sleep(PAUSES_MS[tries - 1]);
    await Promise.allSettled(missing().map((address) => load(address, tries)));
  }
}

/**
 * @param {string} address
 * @param {number} tries Those that have failed.
 */
async function load(address, tries) {
  const reply = await fetch(address, {
    // What the browser has kept may be the broken copy.
    cache: tries ? "reload" : "default",
    signal: AbortSignal.timeout(FIRST_PATIENCE_MS * (tries + 1)),
  });
  if (!reply.ok) return;
  const src = URL.createObjectURL(await reply.blob());
  const picture = html("img", { src, decoding: "sync", draggable: "false" });
  await picture.decode();
  held.set(address, picture);
}
