/** Between consent and the first trial: the task's device test, instructions, practice, check. */

import { button } from "./dom.js";
import { askQuestions } from "./forms.js";
import { choose } from "./input.js";
import { showInstructions, showLoading } from "./screens.js";

/** @import { Answers, SessionState } from "./messages.js" */
/** @import { Run } from "./run.js" */

/**
 * @param {Run} run
 * @param {SessionState} state
 * @returns {Promise<SessionState>} With the schedule, or with an exit.
 */
export async function train(run, state) {
  const { api, shell, task, token } = run;
  if (task.suitable) {
    shell.showStage("device_test");
    if (!(await task.suitable(shell.stage))) {
      showLoading(shell);
      return api.request("/api/session/unsuitable", { token, body: {} });
    }
  }
  await showInstructions(shell, task.instructions());
  if (task.practice) {
    shell.stage.replaceChildren();
    shell.showStage("practice");
    await task.practice(shell.stage);
  }
  /** @type {Answers} */
  let answers = {};
  while (state.status === "started") {
    if (state.script.checks.length) answers = await askChecks(run, state, answers);
    showLoading(shell);
    const body = { attempt: state.check_attempts + 1, answers };
    state = await api.request("/api/session/checks", { token, body });
  }
  return state;
}

/**
 * @param {Run} run
 * @param {SessionState} state
 * @param {Answers} answers Those of the last try.
 */
async function askChecks({ shell, task }, state, answers) {
  const { texts } = shell;
  const pageKey = state.check_attempts ? "check_retry_page" : "check_page";
  for (;;) {
    const reread = button(texts.plain("check_reread"), "secondary");
    const submitted = askQuestions(shell, {
      name: "check",
      page: texts.page(pageKey, { tries: state.check_attempts_left }),
      questions: state.script.checks,
      submitKey: "check_submit",
      answers,
      marked: { keys: state.wrong_checks, textKey: "check_wrong" },
      otherAction: reread,
    });
    const rereading = choose([{ value: null, button: reread }]).then(() => null);
    const given = await Promise.race([submitted, rereading]);
    if (given) return given;
    await showInstructions(shell, task.instructions());
  }
}
