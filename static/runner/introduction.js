/** Between consent and the first trial: the task's device test, instructions, practice, check. */

import { button } from "./dom.js";
import { askQuestions } from "./forms.js";
import { choose } from "./input.js";
import { showInstructions, showLoading } from "./screens.js";

/** @import { SessionState } from "./messages.js" */
/** @import { Run } from "./run.js" */

/**
 * @param {Run} run
 * @param {SessionState} state
 * @returns {Promise<SessionState>} With the schedule, or with an exit.
 */
export async function introduce(run, state) {
  const { api, shell, store, task, token } = run;
  // Whoever has passed is not put at risk again by a reload.
  const passedKey = `draft/${token}/suitable/`;
  if (task.suitable && !store.get(passedKey)) {
    shell.showStage("device_test");
    if (!(await task.suitable(shell.stage))) {
      showLoading(shell);
      return api.request("/api/session/unsuitable", { token, body: {} });
    }
    store.put(passedKey, true);
  }
  await showInstructions(shell, task.instructions(), state.script.minutes);
  if (task.practice) {
    shell.stage.replaceChildren();
    shell.showStage("practice");
    await task.practice(shell.stage);
  }
  while (state.status === "started") {
    const answers = state.script.checks.length ? await askChecks(run, state) : {};
    showLoading(shell);
    const body = { attempt: state.check_attempts + 1, answers };
    state = await api.request("/api/session/checks", { token, body });
  }
  return state;
}

/**
 * A new try starts from the last one's right answers alone, so that sending the form again
 * unchanged cannot spend it.
 *
 * @param {Run} run
 * @param {SessionState} state
 */
async function askChecks(run, { check_attempts, check_attempts_left, script, wrong_checks }) {
  const { shell, store, task, token } = run;
  const { texts } = shell;
  const draftKey = (/** @type {number} */ attempts) => `draft/${token}/check/${attempts}/`;
  const tried = store.get(draftKey(check_attempts - 1)) ?? {};
  const right = Object.entries(tried).filter(([key]) => !wrong_checks.includes(key));
  if (!store.get(draftKey(check_attempts))) {
    store.put(draftKey(check_attempts), Object.fromEntries(right));
  }
  const pageKey = check_attempts ? "check_retry_page" : "check_page";
  for (;;) {
    const reread = button(texts.plain("check_reread"), "secondary");
    const submitted = askQuestions(run, {
      name: "check",
      page: texts.page(pageKey, { tries: check_attempts_left }),
      questions: script.checks,
      submitKey: "check_submit",
      draftKey: draftKey(check_attempts),
      marked: { keys: wrong_checks, textKey: "check_wrong", tried },
      otherAction: reread,
    });
    const rereading = choose([{ value: null, button: reread }]).then(() => null);
    const given = await Promise.race([submitted, rereading]);
    if (given) return given;
    await showInstructions(shell, task.instructions(), script.minutes);
  }
}
