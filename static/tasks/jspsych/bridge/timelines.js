/** Follows jsPsych's timelines: when their rows are saved, and when the experiment is over. */

/** How long the experiment's own `on_finish` may take, as when it also saves somewhere else. */
const OWN_ENDING_MS = 10_000;
/** Time for it to go on to another page or timeline. */
const NEXT_PART_MS = 300;
const END_MESSAGE_MS = 3000;

/**
 * @param {Tell} tell
 * @param {string} pointsColumn
 */
function followTimelines(tell, pointsColumn) {
  const { sendNewRows, sendLateChanges } = rowSender(tell, pointsColumn);
  /** @type {Map<any, boolean>} Each instance, and whether its timeline is running. */
  const attached = new Map();
  let leftAtMs = -Infinity;
  let finished = false;

  /** Wherever the page may be taken away next. */
  function sendEverything() {
    attached.forEach((_, jsPsych) => sendNewRows(jsPsych));
    sendLateChanges();
  }

  function finish() {
    if (finished) return;
    finished = true;
    sendEverything();
    tell("finish");
  }

  /** @param {unknown} error */
  function reportError(error) {
    attached.forEach((_, jsPsych) => sendNewRows(jsPsych));
    tell("script_error", describeError(error));
  }

  /** @param {any} jsPsych What `initJsPsych` returned. */
  function attach(jsPsych) {
    if (attached.has(jsPsych)) return jsPsych;
    attached.set(jsPsych, false);
    const options = jsPsych.getInitSettings();
    const own = { ...options };
    const run = jsPsych.run;
    /** @type {(trial: any) => boolean} */
    let isLast = () => false;
    let reachedLast = false;
    /** @type {object | null} The row that tells the server that the timeline was cut short. */
    let earlyEnd = null;

    // jsPsych 8 has the first name, and jsPsych 7 the second.
    const abortName = jsPsych.abortExperiment ? "abortExperiment" : "endExperiment";
    const abort = jsPsych[abortName];
    jsPsych[abortName] = (/** @type {unknown[]} */ ...given) => {
      if (!reachedLast) earlyEnd = { trial_type: "ended-early", end_message: given[0] };
      return abort.apply(jsPsych, given);
    };
    options.on_trial_start = (/** @type {any} */ trial) => {
      own.on_trial_start?.(trial);
      reachedLast = isLast(trial);
      if (!reachedLast) return;
      tell(isEndless(trial) ? "idle" : "last");
      if (isEndless(trial)) setTimeout(sendEverything);
    };
    options.on_data_update = (/** @type {any} */ data) => {
      own.on_data_update?.(data);
      sendNewRows(jsPsych);
    };
    options.on_finish = (/** @type {any} */ data) => {
      if (earlyEnd) {
        sendNewRows(jsPsych);
        tell("trial", asJson(earlyEnd));
        earlyEnd = null;
      }
      tell("idle");
      attached.set(jsPsych, false);
      const ending = new Promise((resolve) => resolve(own.on_finish?.(data)));
      const patience = new Promise((resolve) => setTimeout(resolve, OWN_ENDING_MS));
      // A timer may lead to a further page, which must not be cut off. The participant goes on.
      const hasTimer = /\bsetTimeout\(/.test(own.on_finish) && !/\bPromise\b/.test(own.on_finish);
      const over = Promise.race([ending, patience]).catch(reportError);
      over.then(() => (hasTimer ? sendEverything() : finishSoon(jsPsych)));
      return ending.catch(() => {});
    };
    jsPsych.run = async (/** @type {any[]} */ timeline) => {
      attached.set(jsPsych, true);
      isLast = markLastTrial(timeline);
      tell("began");
      try {
        await run.call(jsPsych, timeline);
      } catch (error) {
        sendEverything();
        tell("crash", describeError(error));
        throw error;
      }
    };
    return jsPsych;
  }

  /** @param {any} jsPsych */
  function finishSoon(jsPsych) {
    const message = jsPsych.endMessage ?? jsPsych.timeline?.end_message;
    // Whoever is asked whether to leave may stay, so a wish to leave does not last.
    const isLeaving = () => performance.now() - leftAtMs < OWN_ENDING_MS;
    const isOver = () => !isLeaving() && ![...attached.values()].includes(true);
    setTimeout(() => isOver() && finish(), message ? END_MESSAGE_MS : NEXT_PART_MS);
  }

  /** @type {any} */
  let library;
  // jsPsych's script sets this, and on its next line takes `initJsPsych` from it.
  Object.defineProperty(window, "jsPsychModule", {
    configurable: true,
    get: () => library,
    set(given) {
      const init = given?.initJsPsych;
      if (init) given.initJsPsych = (/** @type {any} */ options) => attach(init(options));
      library = given;
    },
  });

  new MutationObserver(() => {
    if (attached.size) return;
    const mend = "window.yoked?.attach(jsPsych);";
    tell("crash", `No trial would be saved. In jsPsych 7 or 8, add after initJsPsych: ${mend}`);
  }).observe(document.documentElement, { attributeFilter: ["jspsych"] });

  addEventListener("beforeunload", () => {
    leftAtMs = performance.now();
    // A trial's own `on_finish` may be what is leaving, and may not have returned yet.
    queueMicrotask(sendEverything);
  });

  return { attach, finish, reportError };
}

/**
 * jsPsych copies a trial before it runs it, so only a mark can tell which one that was.
 *
 * @param {any[]} timeline
 * @returns {(trial: any) => boolean}
 */
function markLastTrial(timeline) {
  /** @type {(node: any) => any[]} */
  const inside = (node) => (Array.isArray(node) ? node : node?.timeline) ?? [];
  /** @type {(node: any) => any[]} */
  const leaves = (node) => (inside(node).length ? inside(node).flatMap(leaves) : [node]);
  /** @type {(node: any) => any} Nothing if the end of the timeline may come round again. */
  const lastOf = (node) => {
    if (node?.loop_function || node?.timeline_variables || node?.repetitions > 1) return null;
    return inside(node).length ? lastOf(inside(node)[inside(node).length - 1]) : node;
  };
  const last = lastOf(timeline);
  if (leaves(timeline).filter((each) => each === last).length !== 1) return () => false;
  Reflect.set(Object(last), "yoked_last", true);
  return (trial) => trial.yoked_last === true && lastOf(timeline) === last;
}

/** @param {any} trial */
function isEndless({ choices, trial_duration, trial_ends_after_audio, trial_ends_after_video }) {
  const takesNoAnswer = choices === "NO_KEYS" || choices?.length === 0;
  return takesNoAnswer && !(trial_duration || trial_ends_after_audio || trial_ends_after_video);
}
