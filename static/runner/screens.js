/** Screens made of a page of text and some buttons. */

import { button, html } from "./dom.js";
import { choose } from "./input.js";

/** @import { Child } from "./dom.js" */
/** @import { Shell } from "./shell.js" */
/** @import { Slide } from "./types.js" */

/** @param {Child[]} children */
export function actions(...children) {
  return html("div", { class: "actions" }, ...children);
}

export function spinner() {
  return html("div", { class: "spinner", "aria-hidden": "true" });
}

/**
 * @param {Shell} shell
 * @param {string} name The screen's; its words are the text `NAME_page`.
 * @param {string} yesKey
 * @param {string} noKey
 */
export async function askYesOrNo(shell, name, yesKey, noKey) {
  const yes = button(shell.texts.plain(yesKey));
  const no = button(shell.texts.plain(noKey), "secondary");
  shell.show(name, shell.texts.page(`${name}_page`), actions(no, yes));
  const { value } = await choose([
    { value: true, button: yes },
    { value: false, button: no },
  ]);
  return value;
}

/** @param {Shell} shell */
export function askConsent(shell) {
  return askYesOrNo(shell, "consent", "consent_agree", "consent_decline");
}

/**
 * @param {Shell} shell
 * @param {Slide} slide
 */
function slideBody({ texts }, { page, values, picture }) {
  const figure = picture && html("div", { class: "picture" }, picture);
  return html("div", { class: "slide" }, figure, texts.page(page, values));
}

/**
 * @param {Shell} shell
 * @param {string} name
 * @param {Slide} slide
 * @param {string} [labelKey]
 */
export async function showSlide(shell, name, slide, labelKey = "continue") {
  const proceed = button(shell.texts.plain(labelKey));
  shell.show(name, slideBody(shell, slide), actions(proceed));
  await choose([{ value: null, button: proceed, keys: ["Enter"] }]);
}

/**
 * @param {Shell} shell
 * @param {string} name
 * @param {Slide} slide
 */
export async function interruptStage(shell, name, slide) {
  const interrupted = shell.screen;
  await showSlide(shell, name, slide);
  shell.showStage(interrupted);
}

/**
 * @param {Shell} shell
 * @param {Slide[]} slides
 */
export async function showInstructions(shell, slides) {
  const { texts } = shell;
  for (let at = 0; at < slides.length; ) {
    const back = button(texts.plain("back"), "secondary");
    const next = button(texts.plain("next"));
    const place = texts.plain("slide_count", { number: at + 1, total: slides.length });
    const buttons = actions(html("span", { class: "aside" }, place), at > 0 && back, next);
    shell.show("instructions", slideBody(shell, slides[at]), buttons);
    const { value } = await choose([
      { value: -1, button: back },
      { value: 1, button: next, keys: ["Enter"] },
    ]);
    at += value;
  }
}

/**
 * For a wait on the server. Styles keep it blank at first, so that a short one does not flash.
 *
 * @param {Shell} shell
 */
export function showLoading(shell) {
  shell.show("loading", spinner(), html("p", {}, shell.texts.plain("loading")));
}

/**
 * A dead end from which only a reload leads on.
 *
 * @param {Shell} shell
 * @param {string} name The screen's; its words are the text `NAME_page`.
 * @param {{detail?: string, reloadKey?: string}} [extras]
 */
export function stopWith(shell, name, { detail, reloadKey } = {}) {
  const reload = reloadKey ? button(shell.texts.plain(reloadKey)) : null;
  reload?.addEventListener("click", () => location.reload());
  const message = detail && html("p", { class: "detail" }, detail);
  shell.stop(name, shell.texts.page(`${name}_page`), message, reload && actions(reload));
}
