/** The seed task: predict whether a seed will grow or die. */

import { outcomeAnswers } from "./board.js";
import { Classification } from "./classification.js";
import { navigate } from "./navigation.js";
import { seesOpacities } from "./opacity.js";
import { practise } from "./practice.js";
import { instructions, interlude } from "./slides.js";

/** @import { CreateTask, Json, Trial } from "../../runner/types.js" */
/** @import { Step } from "./types.js" */

/** @type {CreateTask} */
export default function createTask(kit) {
  /**
   * A trial is stored before its feedback is shown, so that a reload cannot take an answer back.
   * How long the feedback lasted therefore travels with the next trial.
   *
   * @type {Json}
   */
  let previousFeedback = {};

  /** @param {Trial} trial */
  async function play(trial) {
    /** @type {Step} */
    const step = trial.step;
    const carried = previousFeedback;
    previousFeedback = {};
    if (step.goal) {
      const { fields, gesture, shownMs } = await navigate(kit, trial, step.goal);
      return trial.record({ ...fields, ...carried }, gesture, shownMs);
    }

    const question = new Classification(kit, trial.stage, outcomeAnswers(kit, step));
    const { reply, durations, frames, endedMs } = await question.ask(step, trial.startMs);
    const fields = { choice: reply?.value ?? null, ...durations, ...frames, ...carried };
    await trial.record(fields, reply?.gesture ?? null, reply?.shownMs);
    if (!step.answer) return;

    const feedback = await question.giveFeedback(reply, step.answer, endedMs);
    const answeredMs = reply?.gesture.atMs ?? endedMs;
    previousFeedback = {
      previous_feedback_delay_ms: Math.max(0, feedback.startMs - answeredMs),
      previous_feedback_intended_ms: feedback.durations.feedback_intended_ms,
      previous_feedback_actual_ms: feedback.durations.feedback_actual_ms,
    };
    return feedback.endedMs;
  }

  return {
    suitable: (stage) => seesOpacities(kit, stage),
    instructions: () => instructions(kit),
    practice: (stage) => practise(kit, stage),
    interlude: (index, steps, firstOfRun) => interlude(kit, index, steps, firstOfRun),
    play,
    points: ({ answer }, { choice }) =>
      answer && choice === answer ? kit.briefing.points_per_correct : 0,
  };
}
