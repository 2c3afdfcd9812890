/** The questionnaire, and the wait until the server holds everything. */

import { ERASED, Refusal, WRONG_STATE, refusedWith, toJson } from "./api.js";
import { sleep } from "./clock.js";
import { button, html } from "./dom.js";
import { askQuestions } from "./forms.js";
import { actions, spinner } from "./screens.js";

/** @import { Page } from "./main.js" */
/** @import { Answers, Question, SessionState } from "./messages.js" */
/** @import { Run } from "./run.js" */

const RESCUE_AFTER_MS = 20_000;
const RESCUE_AFTER_FAILURES = 4;
const REFUSED_RETRY_MS = 15_000;

/**
 * @param {Run} run
 * @param {Question[]} questions
 * @returns {Promise<SessionState>} Finished, or still running if the server lacks some trials.
 */
export async function finish(run, questions) {
  const { shell, store, token } = run;
  const key = `answers/${token}/`;
  /** @type {Answers | undefined} */
  let answers = (await store.get(key))?.answers;
  /** @type {string[]} */
  let faulty = [];
  for (;;) {
    if (questions.length && (!answers || faulty.length)) {
      answers = await askQuestions(shell, {
        name: "questionnaire",
        page: shell.texts.page("questionnaire_page"),
        questions,
        submitKey: "questionnaire_submit",
        answers,
        marked: { keys: faulty, textKey: "question_invalid" },
      });
    }
    answers ??= {};
    await store.put(key, { token, answers });
    const screen = showSaving(run, answers);
    try {
      return await submit(run, token, answers);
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
 * Finishes for anyone who left this browser on the saving page.
 *
 * @param {Page} page
 * @param {string | null} ownToken
 */
export async function finishForOthers(page, ownToken) {
  /** @type {{token: string, answers: Answers}[]} */
  const left = await page.store.list("answers/");
  const finishing = left
    .filter(({ token }) => token !== ownToken)
    .map(async ({ token, answers }) => {
      try {
        await submit(page, token, answers);
        await page.store.remove(`answers/${token}/`);
      } catch (error) {
        // After any other refusal they are kept, and tried again at the next page load.
        if (refusedWith(error, ERASED)) await page.outbox.erase(token);
      }
    });
  await Promise.all(finishing);
}

/**
 * @param {Page} page
 * @param {string} token
 * @param {Answers} answers
 * @returns {Promise<SessionState>}
 */
async function submit({ api, outbox }, token, answers) {
  await outbox.trialsSent(token);
  return api.request("/api/session/finish", { token, body: { answers } });
}

/**
 * @param {Run} run
 * @param {Answers} answers
 */
function showSaving(run, answers) {
  const { api, outbox, shell, token } = run;
  const { texts } = shell;
  const left = html("p", { class: "aside", role: "status" });
  const download = button(texts.plain("rescue_download"), "secondary");
  download.addEventListener("click", () => downloadRescue(run, answers));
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
 */
function downloadRescue({ outbox, participant, token }, answers) {
  const trials = outbox.unsent(token, "trials");
  const events = outbox.unsent(token, "events");
  const file = new Blob([toJson({ token, trials, events, answers })], { type: "application/json" });
  html("a", { href: URL.createObjectURL(file), download: `${participant}.json` }).click();
}
