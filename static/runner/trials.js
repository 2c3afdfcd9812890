/** The trial loop. It plays every step that has no response yet, and never waits on the network. */

import { Choices } from "./choices.js";
import { sleep } from "./clock.js";
import { trialSignals } from "./input.js";
import { showBreak } from "./screens.js";

/** @import { SessionState } from "./messages.js" */
/** @import { Run } from "./run.js" */
/** @import { Json, Trial } from "./types.js" */

/**
 * @param {Run} run
 * @param {SessionState} state
 * @param {boolean} resuming The schedule was drawn before this page load.
 */
export async function playTrials(run, state, resuming) {
  const { responses, steps } = state;
  const { clock, journal, lab, shell, store, task, token } = run;
  const missing = [...steps.keys()].filter((index) => !(index in responses));
  if (!missing.length) return;

  const earlier = resuming ? lastShown(run, missing[0]) : { index: -1 };
  /** @type {(shown: Shown) => void} */
  const noteShown = (shown) => {
    const furthest = shown.index < earlier.index ? earlier : shown;
    store.put(`shown/${token}/`, { ...furthest, run: run.number });
  };
  noteShown(earlier);
  const choices = new Choices(run, state, earlier);
  choices.prepare(missing[0]);

  let done = 0;
  let points = 0;
  /** @type {(index: number, response: Json | null) => void} */
  const count = (index, response) => {
    done += 1;
    if (response) points += task.points?.(steps[index], response) ?? 0;
  };
  const showScore = () => shell.showScore(done, steps.length, task.points ? points : null);
  for (const [index, response] of Object.entries(responses)) count(Number(index), response);
  showScore();
  if (done) await showBreak(shell, "resume", { page: "resume_page" });
  else await showBreak(shell, "ready", { page: "ready_page" }, "ready_start");
  if (resuming) journal.note("resumed");
  shell.stage.replaceChildren();

  /** @type {Ending | undefined} */
  let last;
  for (const index of missing) {
    journal.trialIndex = null;
    const interlude = task.interlude?.(index, steps, index === missing[0]);
    const onBreak = interlude || lab?.holding;
    if (onBreak) lab?.mark("break", undefined, { index });
    if (interlude) await showBreak(shell, "interlude", interlude);
    if (lab?.holding) await lab.awaitRecorder();
    /** @type {number} */
    const startMs = (!onBreak && last?.endedMs) || (await clock.frame());
    shell.showStage("trial");
    shell.stage.dataset.trial = String(index);
    journal.trialIndex = index;
    lab?.mark("trial", startMs, { flash: true });
    const alternative = choices.settle(index);
    noteShown({ index, alternative });
    /** @type {Json} */
    const settled = {
      shown_twice: index <= earlier.index,
      previous_feedback_away: last?.away ?? null,
      ...(alternative !== null && { played_alternative: alternative }),
    };
    last = await playTrial(run, { index, step: steps[index], startMs }, settled, (response) => {
      count(index, response);
      showScore();
      choices.prepare(index + 1);
    });
  }
  lab?.mark("end");
  journal.trialIndex = null;
  shell.hideScore();
  // The journal takes a marker only after its frame, and must have the last before the visit ends.
  if (lab) await sleep(0);
}

/** @typedef {{index: number, alternative?: number | null}} Shown */

/**
 * The furthest trial that an earlier run showed. If the run before this one was in another
 * browser, it most likely stopped on the first unanswered trial.
 *
 * @param {Run} run
 * @param {number} firstMissing
 * @returns {Shown}
 */
function lastShown({ number, store, token }, firstMissing) {
  const shown = store.get(`shown/${token}/`) ?? { run: 0, index: -1 };
  return shown.run >= number - 1 || shown.index >= firstMissing ? shown : { index: firstMissing };
}

/** @typedef {{endedMs: number | void, away: boolean}} Ending `away` is after the response. */

/**
 * @param {Run} run
 * @param {{index: number, step: Json, startMs: number}} trial
 * @param {Json} settled Columns that are known before the trial begins.
 * @param {(response: Json) => void} onRecorded
 * @returns {Promise<Ending>}
 */
async function playTrial(run, trial, settled, onRecorded) {
  const { clock, journal, lab, outbox, shell, task, token } = run;
  const { index, startMs } = trial;
  const playing = new AbortController();
  const { signal } = playing;
  trialSignals.add(signal);
  shell.stopped.addEventListener("abort", () => playing.abort(), { signal });
  let pausesBefore = clock.pauses;
  /** @type {(...reasons: string[]) => boolean} */
  const pausedBy = (...reasons) =>
    clock.history.slice(pausesBefore).some((pause) => reasons.some((r) => pause.reasons.has(r)));
  let recorded = false;

  /** @type {Trial["record"]} */
  const record = async (fields, gesture, shownMs = startMs) => {
    if (shell.stopped.aborted) return;
    if (recorded) throw new Error(`The task called record twice in trial ${index}.`);
    recorded = true;
    const nowMs = performance.now();
    lab?.mark(gesture ? "response" : "missed", gesture?.atMs ?? nowMs);
    const response = {
      ...fields,
      ...settled,
      trial_index: index,
      run: run.number,
      rt_ms: gesture && clock.between(shownMs, gesture.atMs),
      onset_ms: startMs,
      input: gesture?.input ?? null,
      synthetic: gesture?.synthetic ?? false,
      tab_hidden: pausedBy("tab_hidden"),
      focus_lost: pausedBy("focus_lost"),
      paused_ms: Math.max(0, nowMs - startMs - clock.between(startMs, nowMs)),
    };
    pausesBefore = clock.pauses;
    outbox.add(token, "trials", response);
    onRecorded(response);
  };

  const note = (/** @type {string} */ name, /** @type {number=} */ value) =>
    journal.note(name, value);
  try {
    const endedMs = await task.play({ ...trial, stage: shell.stage, signal, record, note });
    await shell.haltIfStopped();
    if (!recorded) throw new Error(`The task ended trial ${index} without calling record.`);
    return { endedMs, away: pausedBy("tab_hidden", "focus_lost") };
  } finally {
    playing.abort();
  }
}
