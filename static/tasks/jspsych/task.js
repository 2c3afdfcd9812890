/** An experiment that a lab has uploaded. It plays its own trials, in a frame with no origin. */

import { sleep } from "../../runner/clock.js";
import { stopAt } from "../../runner/exits.js";
import { showLoading, showSlide } from "../../runner/screens.js";
import { Frame, endKey } from "./frame.js";

/** @import { Way } from "../../runner/exits.js" */
/** @import { SessionState } from "../../runner/messages.js" */
/** @import { Run } from "../../runner/run.js" */
/** @import { CreateTask, Json } from "../../runner/types.js" */

/**
 * @typedef {object} RunState
 * @property {"new" | "may_restart" | "interrupted" | "ended"} stage
 * @property {number} next_trial
 * @property {number[]} missing
 * @property {string} address
 * @property {Json} variables
 */

const PATH = "/api/session/experiment";
const RESEND_PAUSE_MS = 1000;

/** @type {CreateTask} */
export default function createTask() {
  /** @type {Frame | undefined} */
  let played;
  return {
    instructions: () => [],
    play: () => Promise.reject(new Error("An uploaded experiment has no steps.")),
    async conduct(run, state) {
      showLoading(run.shell);
      // The server can say where things stand only once it has all that this browser holds.
      await run.outbox.sent(run.token);
      /** @type {RunState} */
      const runState = await run.api.request(PATH, { token: run.token });
      if (played?.seed === runState.variables.seed) return sendAgain(run, played, runState);
      const leftOnLastPage = run.store.get(endKey(run)) === runState.next_trial;
      run.store.remove(endKey(run));
      if (leftOnLastPage && runState.next_trial) run.journal.note("ended", runState.next_trial);
      else if (runState.stage !== "ended") played = await playAnew(run, state, runState);
      else if (runState.missing.length) await stopFor(run, "no_restart");
    },
  };
}

/**
 * @param {Run} run
 * @param {SessionState} state
 * @param {RunState} runState
 */
async function playAnew(run, state, runState) {
  const { api, journal, shell, token } = run;
  if (runState.stage !== "interrupted") {
    const page = runState.stage === "new" ? "ready_page" : "restart_page";
    await showSlide(shell, "ready", { page }, "ready_start");
    showLoading(shell);
    runState = await api.request(PATH, { token, body: { run: run.number } });
    await shell.haltIfStopped();
  }
  if (runState.stage === "ended") return undefined;
  if (runState.stage === "interrupted") await stopFor(run, "no_restart");
  const frame = new Frame(run, state, runState);
  const fault = await frame.play();
  if (fault === null) {
    journal.note("ended", frame.next);
    return frame;
  }
  journal.report("crashed", fault);
  const mayRetry = !frame.next || state.kind === "preview" || state.script.briefing.may_restart;
  const problems = state.kind === "preview" ? frame.problems : [];
  // This code has the recruiter free the place unpaid, which is fair only to one who did nothing.
  const exit = frame.next ? undefined : run.entry.exits.unsuitable_device;
  return stopFor(run, "crashed", { mayRetry, problems, exit });
}

/**
 * The server lacks some of what it had acknowledged, as after restoring a backup.
 *
 * @param {Run} run
 * @param {Frame | undefined} frame
 * @param {RunState} runState
 */
async function sendAgain(run, frame, { missing, stage }) {
  const held = new Map(frame?.trials.map((trial) => [trial.trial_index, trial]));
  if (missing.some((index) => !held.has(index))) await stopFor(run, "no_restart");
  for (const index of missing) run.outbox.add(run.token, "trials", held.get(index) ?? {});
  if (stage !== "ended") run.journal.note("ended", frame?.next);
  await sleep(RESEND_PAUSE_MS);
}

/**
 * @param {Run} run
 * @param {string} name
 * @param {{mayRetry?: boolean, problems?: string[], exit?: Way}} [extras]
 * @returns {Promise<never>}
 */
function stopFor(run, name, { mayRetry, problems = [], exit } = {}) {
  const { participant, shell } = run;
  const detail = [...problems, shell.texts.plain("exit_reference", { participant })].join("\n");
  const reloadKey = mayRetry ? "experiment_retry" : undefined;
  if (!shell.stopped.aborted) stopAt(run, name, { detail, exit, reloadKey });
  return new Promise(() => {});
}
