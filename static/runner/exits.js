/** The ways out of a study and its dead ends, each with a way on or back to the recruiter. */

import { button, html } from "./dom.js";
import { choose } from "./input.js";
import { actions, reloadButton } from "./screens.js";

/** @import { Page } from "./main.js" */
/** @import { Exit, SessionState } from "./messages.js" */

/** @typedef {Pick<Exit, "code" | "url">} Way */

/**
 * Nobody is sent on by a timer: they may want to read, copy the code or withdraw first.
 *
 * @param {Page} page
 * @param {Way | null | undefined} exit
 */
export function wayBack({ entry, shell: { texts } }, exit) {
  const [code, href] = [exit?.code, exit?.url ?? entry.recruiter_url];
  if (!code && !href) return null;
  const label = html("span", { class: "aside" }, texts.plain("exit_code"));
  const link = { class: `button ${exit?.url ? "primary" : "secondary"}`, href, rel: "noreferrer" };
  return html(
    "div",
    { class: "way-back" },
    code && html("p", {}, label, html("code", { translate: "no" }, code)),
    href && html("a", link, texts.plain("exit_return")),
  );
}

/**
 * A page that ends whatever was under way.
 *
 * @param {Page} page
 * @param {string} name The screen's; its words are the text `NAME_page`.
 * @param {{detail?: string, exit?: Way | null, reloadKey?: string}} [extras] With a null `exit`,
 *   nothing leads away from the study.
 */
export function stopAt(page, name, { detail, exit, reloadKey } = {}) {
  const { shell } = page;
  shell.stop(
    name,
    shell.texts.page(`${name}_page`),
    detail && html("p", { class: "detail" }, detail),
    exit !== null && wayBack(page, exit),
    reloadKey && actions(reloadButton(shell, reloadKey)),
  );
}

/**
 * @param {Page} page
 * @param {unknown} error
 */
export function stopAtError(page, error) {
  console.error(error);
  const detail = error instanceof Error ? error.message : String(error);
  stopAt(page, "error", { detail, reloadKey: "reload" });
}

/**
 * Neither the first screen nor the code waits for this file. Without it there is no button.
 *
 * @param {SessionState["script"]} script
 */
export async function loadTwinChart({ meet_twin }) {
  return meet_twin ? import("./twin.js").catch(() => null) : null;
}

/**
 * The code comes before the debrief, which may be longer than the window.
 *
 * @param {Page} page
 * @param {string} token
 * @param {SessionState} state
 */
export async function showExit(page, token, { exit, participant, points, script }) {
  const { entry, shell } = page;
  const { texts } = shell;
  const outcome = exit?.outcome;
  // The server forgets whom it turned away, so only the link can fill in their IDs.
  const way = (outcome === "study_full" && entry.visitor && entry.exits.study_full) || exit;
  const failedTest = outcome === "unsuitable_device" && texts.plain("device_test_failed");
  shell.hideScore();
  const meet = Object.assign(button(texts.plain("twin_meet"), "secondary"), { hidden: true });
  const twin = outcome === "finished" ? loadTwinChart(script) : null;
  twin?.then((loaded) => (meet.hidden = !loaded));
  for (;;) {
    shell.show(
      `exit_${outcome}`,
      texts.page(`exit_${outcome}_page`),
      failedTest && html("p", {}, failedTest),
      points ? html("p", { class: "total" }, texts.plain("exit_points", { points })) : null,
      wayBack(page, way),
      outcome === "finished" && texts.page("debrief_page"),
      actions(
        html("span", { class: "aside" }, texts.plain("exit_reference", { participant })),
        meet,
      ),
    );
    await choose([{ value: null, button: meet }]);
    await (await twin)?.meetTwin(page, token, wayBack(page, way));
  }
}
