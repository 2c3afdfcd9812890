/** The ways out of a study, each with its code and its link back to the recruiter. */

import { button, html } from "./dom.js";
import { choose } from "./input.js";
import { actions } from "./screens.js";
import { meetTwin } from "./twin.js";

/** @import { Page } from "./main.js" */
/** @import { Exit, SessionState } from "./messages.js" */
/** @import { Texts } from "./texts.js" */

/**
 * Nobody is sent on by a timer: they may want to read, copy the code or withdraw first.
 *
 * @param {Texts} texts
 * @param {Exit | undefined} exit
 */
function wayBack(texts, exit) {
  if (!exit?.code && !exit?.url) return null;
  const label = html("span", { class: "aside" }, texts.plain("exit_code"));
  const link = { class: "button primary", href: exit.url, rel: "noreferrer" };
  return html(
    "div",
    { class: "way-back" },
    exit.code && html("p", {}, label, html("code", { translate: "no" }, exit.code)),
    exit.url && html("a", link, texts.plain("exit_return")),
  );
}

/**
 * For a way out with no session behind it, or none any more.
 *
 * @param {Page} page
 * @param {string} outcome
 * @param {Exit | null} [exit] As the server gave it, if it did.
 */
export function stopAtExit({ entry, shell }, outcome, exit) {
  const { texts } = shell;
  const back = wayBack(texts, exit ?? entry.exits[outcome]);
  shell.stop(`exit_${outcome}`, texts.page(`exit_${outcome}_page`), back);
}

/**
 * They give their place back to the recruiter as they would from a full study.
 *
 * @param {Page} page
 */
export function stopAtClosed({ entry, shell }) {
  const { texts } = shell;
  const back = wayBack(texts, entry.exits.study_full);
  shell.stop("study_closed", texts.page("study_closed_page"), back);
}

/**
 * @param {Page} page
 * @param {string} token
 * @param {SessionState} state
 * @param {Exit} exit
 */
export async function showExit(page, token, state, exit) {
  const { shell } = page;
  const { texts } = shell;
  const finished = exit.outcome === "finished";
  const { participant, points } = state;
  shell.hideScore();
  for (;;) {
    const meet = button(texts.plain("twin_meet"), "secondary");
    shell.show(
      `exit_${exit.outcome}`,
      texts.page(`exit_${exit.outcome}_page`),
      points ? html("p", { class: "total" }, texts.plain("exit_points", { points })) : null,
      finished && texts.page("debrief_page"),
      wayBack(texts, exit),
      actions(
        html("span", { class: "aside" }, texts.plain("exit_reference", { participant })),
        finished && state.script.meet_twin && meet,
      ),
    );
    await choose([{ value: null, button: meet }]);
    await meetTwin(page, token, wayBack(texts, exit));
  }
}
