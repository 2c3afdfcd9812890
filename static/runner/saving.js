/** The questionnaire, and the wait until the server holds everything. */

import { ERASED, Refusal, WRONG_STATE, refusedWith, toJson } from "./api.js";
import { sleep } from "./clock.js";
import { button, html } from "./dom.js";
import { askQuestions } from "./forms.js";
import { actions, spinner } from "./screens.js";
import { tabToken } from "./tokens.js";

/** @import { Page } from "./main.js" */
/** @import { Answers, Question, SessionState } from "./messages.js" */
/** @import { Run } from "./run.js" */

const RESCUE_AFTER_MS = 20_000;
const RESCUE_AFTER_FAILURES = 4;
const REFUSED_RETRY_MS = 15_000;

/**
 * @param {Run} run
 * @param {number} visit The one to end.
 * @param {Question[]} questions
 * @returns {Promise<SessionState>} Finished or waiting, or still running if the server lacks some trials.
 */
export async function finish(run, visit, questions) {
  const { shell, store, token } = run;
  const key = `answers/${token}/`;
  /** @type {Answers | undefined} */
  let answers = (store.get(key)?.visit ?? 1) === visit ? store.get(key)?.answers : undefined;
  /** @type {string[]} */
  let faulty = [];
  for (;;) {
    if (questions.length && (!answers || faulty.length)) {
      answers = await askQuestions(run, {
        name: "questionnaire",
        page: shell.texts.page("questionnaire_page"),
        questions,
        submitKey: "questionnaire_submit",
        draftKey: `draft/${token}/questionnaire/`,
        marked: { keys: faulty, textKey: "question_invalid" },
      });
    }
    answers ??= {};
    store.put(key, { token, answers, visit });
    const screen = showSaving(run, answers, visit);
    try {
      return await submit(run, token, answers, visit);
    } catch (error) {
      if (!(error instanceof Refusal) || error.status === ERASED) throw error;
      if (error.status === WRONG_STATE) {
        /** @type {SessionState} */
        const state = await run.api.request("/api/session", { token });
        const complete = state.steps.length && state.steps.every((_, at) => at in state.responses);
        if (!complete) return state;
      }
      faulty = questions.map(({ key }) => key).filter((key) => key in error.problems);
      if (!faulty.length) {
        screen.offerRescue();
        await sleep(REFUSED_RETRY_MS);
      }
    } finally {
      screen.close();
    }
  }
}

/**
 * Finishes for anyone who left this browser on the saving page. Their code waits for their return.
 *
 * @param {Page} page
 */
export function finishForOthers(page) {
  for (const { token, answers, visit } of page.store.list("answers/")) {
    submit(page, token, answers, visit).then(
      // This tab's own run still needs them, or it would ask the questions again.
      () => token === tabToken() || page.store.remove(`answers/${token}/`, `draft/${token}/`),
      // After any other refusal they are kept, and tried again at the next page load.
      (error) => refusedWith(error, ERASED) && page.outbox.erase(token),
    );
  }
}

/**
 * @param {Page} page
 * @param {string} token
 * @param {Answers} answers
 * @param {number} [visit]
 * @returns {Promise<SessionState>}
 */
async function submit({ api, outbox }, token, answers, visit) {
  await outbox.sent(token);
  // The answers of someone who has withdrawn meanwhile must not leave the browser.
  if (outbox.erased.has(token)) throw new Refusal(ERASED, {});
  return api.request("/api/session/finish", { token, body: { answers, visit } });
}

/**
 * @param {Run} run
 * @param {Answers} answers
 * @param {number} visit
 */
function showSaving(run, answers, visit) {
  const { api, outbox, shell, token } = run;
  const { texts } = shell;
  const left = html("p", { class: "aside", role: "status" });
  const download = button(texts.plain("rescue_download"), "secondary");
  download.addEventListener("click", () => downloadRescue(run, answers, visit));
  const rescue = html("div", { class: "rescue", hidden: true }, texts.page("rescue_page"));
  rescue.append(actions(download));
  shell.show("saving", spinner(), texts.page("saving_page"), left, rescue);

  const offerRescue = () => (rescue.hidden = false);
  const update = () => {
    const count = outbox.unsent(token, "trials").length;
    left.textContent = count ? texts.plain("saving_left", { count }) : "";
    if (api.failures >= RESCUE_AFTER_FAILURES || outbox.hasRefusedTrials(token)) offerRescue();
  };
  const showing = new AbortController();
  const { signal } = showing;
  for (const source of [api, outbox]) source.addEventListener("change", update, { signal });
  /** @param {Event} leaving */
  const warn = (leaving) => left.isConnected && leaving.preventDefault();
  addEventListener("beforeunload", warn, { signal });
  setTimeout(offerRescue, RESCUE_AFTER_MS);
  update();
  return { offerRescue, close: () => showing.abort() };
}

/**
 * @param {Run} run
 * @param {Answers} answers
 * @param {number} visit
 */
function downloadRescue({ outbox, participant, token }, answers, visit) {
  const trials = outbox.unsent(token, "trials");
  const events = outbox.unsent(token, "events");
  const content = toJson({ token, trials, events, answers, visit });
  const file = new Blob([content], { type: "application/json" });
  html("a", { href: URL.createObjectURL(file), download: `${participant}.json` }).click();
}
