/** The trial loop. It plays every step that has no response yet, and never waits on the network. */

import { showSlide } from "./screens.js";

/** @import { SessionState } from "./messages.js" */
/** @import { Run } from "./run.js" */
/** @import { Json, Trial } from "./types.js" */

/**
 * @param {Run} run
 * @param {SessionState} state
 * @param {Json[]} unsent The trials that the outbox held just before the state was fetched.
 * @param {boolean} resuming The schedule was drawn before this page load.
 */
export async function playTrials(run, state, unsent, resuming) {
  const { clock, journal, shell, store, task, token } = run;
  const { steps } = state;
  /** @type {SessionState["responses"]} The server's answer stands over any other. */
  const responses = Object.fromEntries(unsent.map((response) => [response.trial_index, response]));
  Object.assign(responses, state.responses);
  const missing = [...steps.keys()].filter((index) => !(index in responses));
  if (!missing.length) return;

  const shownIndex = resuming ? await lastShown(run, missing[0]) : -1;
  /** @type {(index: number) => Promise<void>} */
  const noteShown = (index) => {
    const shown = { run: run.number, index: Math.max(index, shownIndex) };
    return store.put(`shown/${token}/`, shown, "relaxed");
  };
  noteShown(shownIndex);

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
  if (done) await showSlide(shell, "resume", { page: "resume_page" });
  else await showSlide(shell, "ready", { page: "ready_page" }, "ready_start");
  if (resuming) journal.note("resumed");
  shell.stage.replaceChildren();

  /** @type {number | void} */
  let endedMs = undefined;
  for (const index of missing) {
    const interlude = task.interlude?.(index, steps, index === missing[0]);
    if (interlude) endedMs = await showSlide(shell, "interlude", interlude);
    /** @type {number} */
    const startMs = endedMs ?? (await clock.frame());
    shell.showStage("trial");
    shell.stage.dataset.trial = String(index);
    journal.trialIndex = index;
    noteShown(index);
    const trial = { index, step: steps[index], stage: shell.stage, startMs };
    endedMs = await task.play({
      ...trial,
      note: (name, value) => journal.note(name, value),
      record: recorder(run, trial, index <= shownIndex, (response) => {
        count(index, response);
        showScore();
      }),
    });
  }
  journal.trialIndex = null;
  shell.hideScore();
}

/**
 * The furthest trial that an earlier run showed. If the run before this one was in another
 * browser, it most likely stopped on the first unanswered trial.
 *
 * @param {Run} run
 * @param {number} firstMissing
 * @returns {Promise<number>}
 */
async function lastShown({ number, store, token }, firstMissing) {
  const shown = (await store.get(`shown/${token}/`)) ?? { run: 0, index: -1 };
  return shown.run >= number - 1 ? shown.index : Math.max(shown.index, firstMissing);
}

/**
 * @param {Run} run
 * @param {{index: number, startMs: number}} trial
 * @param {boolean} shownTwice
 * @param {(response: Json) => void} onDurable
 * @returns {Trial["record"]}
 */
function recorder({ clock, number, outbox, token }, { index, startMs }, shownTwice, onDurable) {
  const pausesBefore = clock.pauses;
  return async (fields, gesture, shownMs = startMs) => {
    const response = {
      ...fields,
      trial_index: index,
      run: number,
      rt_ms: gesture && Math.max(0, gesture.atMs - shownMs),
      onset_ms: startMs,
      input: gesture?.input ?? null,
      synthetic: gesture?.synthetic ?? false,
      tab_hidden: clock.pauses > pausesBefore,
      shown_twice: shownTwice,
    };
    await outbox.add(token, "trials", response);
    onDurable(response);
  };
}
