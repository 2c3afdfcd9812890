/** Screens made of a page of text and some buttons. */

import { button, html } from "./dom.js";
import { choose } from "./input.js";
import { loadConsentPictures } from "./pictures.js";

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
 * @param {string} labelKey
 */
export function reloadButton(shell, labelKey) {
  const reload = button(shell.texts.plain(labelKey), "secondary");
  reload.addEventListener("click", () => location.reload());
  return reload;
}

/**
 * @param {Shell} shell
 * @param {string} [reloadKey] Labels a way back to the screen before.
 */
export async function askConsent(shell, reloadKey) {
  await loadConsentPictures(shell);
  const yes = button(shell.texts.plain("consent_agree"));
  const no = button(shell.texts.plain("consent_decline"), "secondary");
  const back = reloadKey && actions(reloadButton(shell, reloadKey));
  shell.show("consent", shell.texts.page("consent_page"), actions(no, yes), back);
  const { value } = await choose([
    { value: true, button: yes },
    { value: false, button: no },
  ]);
  return value;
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
  const keys = shell.experimenterKey ? ["Enter", shell.experimenterKey] : ["Enter"];
  await choose([{ value: null, button: proceed, keys }]);
}

/**
 * A slide before some trials, which in the lab is the experimenter's to end.
 *
 * @param {Shell} shell
 * @param {string} name
 * @param {Slide} slide
 * @param {string} [labelKey]
 */
export async function showBreak(shell, name, slide, labelKey) {
  if (!shell.experimenterKey) return showSlide(shell, name, slide, labelKey);
  const unseen = html("button", { hidden: true });
  const words = html("span", { class: "aside" }, shell.texts.plain("lab_wait"));
  shell.show(name, slideBody(shell, slide), actions(words, unseen));
  await choose([{ value: null, button: unseen, keys: [shell.experimenterKey] }]);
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
 * @param {number} minutes How long the game takes, which the first slide says.
 */
export async function showInstructions(shell, slides, minutes) {
  const { texts } = shell;
  for (let at = 0; at < slides.length;) {
    const back = button(texts.plain("back"), "secondary");
    const next = button(texts.plain("next"));
    const place = texts.plain("slide_count", { number: at + 1, total: slides.length });
    const buttons = actions(html("span", { class: "aside" }, place), at > 0 && back, next);
    const body = slideBody(shell, slides[at]);
    if (!at) body.lastElementChild?.append(html("p", {}, texts.plain("duration", { minutes })));
    shell.show("instructions", body, buttons);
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
