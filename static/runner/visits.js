/** Between two visits: the code for the one that is done, and when and how to come back. */

import { sleep } from "./clock.js";
import { button, html } from "./dom.js";
import { wayBack } from "./exits.js";
import { choose } from "./input.js";
import { actions, showLoading } from "./screens.js";

/** @import { SessionState, Wait } from "./messages.js" */
/** @import { Run } from "./run.js" */

const ASK_AGAIN_MS = 60_000;

/**
 * The server's clock decides, so a page that is left open asks it now and then.
 *
 * @param {Run} run
 * @param {SessionState} state
 * @returns {Promise<SessionState>} Once the next visit has begun.
 */
export async function awaitVisit(run, state) {
  const { api, shell, store, token } = run;
  store.remove(`answers/${token}/`, `shown/${token}/`);
  shell.hideScore();
  while (state.wait) {
    const { stage } = state.wait;
    const begin = showWait(run, state.wait, state.kind === "preview");
    if (stage === "early") {
      while (state.wait?.stage === "early") {
        await sleep(ASK_AGAIN_MS);
        await shell.haltIfStopped();
        state = await api.request("/api/session", { token });
      }
    } else {
      await choose([{ value: null, button: begin }]);
      showLoading(shell);
      state = await api.request("/api/session/visits", { token, body: {} });
    }
  }
  return state;
}

/**
 * @param {Run} run
 * @param {Wait} wait
 * @param {boolean} previewing
 */
function showWait(run, wait, previewing) {
  const { entry, shell, token } = run;
  const { texts } = shell;
  const { stage, minutes } = wait;
  const begin = button(texts.plain("visit_begin"));
  const values = { minutes, opens: texts.time(wait.opens_at), closes: texts.time(wait.closes_at) };
  const link = `${location.origin}/s/${entry.slug}#token=${token}`;
  // Later they come from the recruiter's next study, which this code must not be sent to.
  const code = wait.code && html("code", { translate: "no" }, wait.code);
  const reminder = html("p", { class: "aside" }, texts.plain("visit_code"), " ", code);
  const way = stage === "early" ? wayBack(run, wait) : reminder;
  shell.show(
    `visit_${stage}`,
    texts.page(`visit_${stage}_page`, values),
    previewing && html("p", { class: "aside" }, texts.plain("visit_preview")),
    stage === "due" && actions(begin),
    stage !== "lapsed" && html("p", {}, texts.plain("visit_link")),
    stage !== "lapsed" && html("p", { class: "own-link", translate: "no" }, link),
    code && way,
  );
  return begin;
}
