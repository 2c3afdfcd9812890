/**
 * The frame around an uploaded experiment, and all that passes through it.
 *
 * The experiment is told its variables and nothing else. Whatever it says is only a claim.
 */

import { toJson } from "../../runner/api.js";
import { button, html } from "../../runner/dom.js";
import { keepSessionHere } from "../../runner/tabs.js";
import { inRows } from "./rows.js";

/** @import { SessionState } from "../../runner/messages.js" */
/** @import { Run } from "../../runner/run.js" */
/** @import { Json } from "../../runner/types.js" */
/** @import { RunState } from "./task.js" */

// Never allow-same-origin, which would hand it this page's storage and the dashboard's cookies.
const SANDBOX = "allow-scripts allow-forms allow-modals allow-pointer-lock allow-orientation-lock";
const PROBLEMS = ["script_error", "missing_file", "blocked_request", "unfit_data"];
const MOST = { trials: 50_000, points: 40_000, problems: 50 };
/** How long a fault may hold up the next trial before full screen stops hiding the way out. */
const STUCK_MS = 10_000;
/** What a page says, and the news that it has come or gone, reach this one by different ways. */
const LATE_WORD_MS = 1000;
const LAST_PAGE_MS = 4000;

export class Frame {
  /** @type {Json[]} This run's, in case the server asks for them again. */
  trials = [];
  /** @type {string[]} */
  problems = [];
  #run;
  #pointsColumn;
  #hasSeenPoints = false;
  #frame;
  #bar = html("div", { class: "experiment-bar", role: "status", hidden: true });
  #list = html("details", { class: "experiment-problems", open: true, hidden: true });
  #isPreview;
  #playing = new AbortController();
  /** @type {(fault: string | null) => void} */
  #end = () => {};
  /** @type {string | null} The page on which it came so far that to leave is to finish. */
  #endedOn = null;
  /** @type {Set<string>} */
  #pagesWithTrials = new Set();
  #page = "";
  #greetings = 0;
  #loads = 0;
  #timer = 0;
  #sinceMs = performance.now();
  #pausesBefore;
  #hadDialog = false;

  /**
   * @param {Run} run
   * @param {SessionState} state
   * @param {RunState} runState
   */
  constructor(run, state, { address, next_trial, variables }) {
    const { texts } = run.shell;
    this.#run = run;
    this.#pausesBefore = run.clock.pauses;
    this.#isPreview = state.kind === "preview";
    /** @type {string} */
    this.#pointsColumn = state.script.briefing.points_column;
    /** The index of the next trial. It goes on from any earlier run. */
    this.next = next_trial;
    this.seed = variables.seed;
    const told = { ...variables, run: String(run.number) };
    const forBridge = { withdrawLabel: texts.plain("withdraw"), pointsColumn: this.#pointsColumn };
    this.#frame = html("iframe", {
      sandbox: SANDBOX,
      allow: "autoplay *; fullscreen *; gamepad *",
      // This page's address has the recruiter's identifiers.
      referrerpolicy: "no-referrer",
      title: texts.plain("experiment_title"),
      // Unlike the address, a frame's name lasts from one of its pages to the next.
      name: toJson({ ...variables, run: run.number, yoked_page: forBridge }),
      src: `${address}index.html?${new URLSearchParams(told)}`,
    });
  }

  /** @returns {Promise<string | null>} Null at the experiment's end, or else why it stopped. */
  async play() {
    const { clock, journal, shell } = this.#run;
    const until = { signal: this.#playing.signal };
    const ended = new Promise((resolve) => (this.#end = resolve));
    shell.stopped.addEventListener("abort", () => this.#playing.abort(), until);
    keepSessionHere([this.#run.token, this.#run.participant], this.#playing.signal);
    addEventListener("message", (event) => this.#connect(event), until);
    /** @param {Event} leaving */
    const warn = (leaving) => void (this.trials.length && leaving.preventDefault());
    addEventListener("beforeunload", warn, until);
    this.#frame.addEventListener("load", () => this.#loaded(), until);
    document.addEventListener("securitypolicyviolation", (event) => this.#refused(event), until);
    // A press on this page's own buttons must not leave the keyboard here.
    addEventListener("click", () => setTimeout(() => this.#focus()), until);
    clock.addEventListener("change", () => this.#focusAfterDialog(), until);
    shell.stage.replaceChildren(this.#frame, this.#list, this.#bar);
    shell.showStage("experiment");
    journal.trialIndex = this.next;

    /** @type {string | null} */
    const fault = await ended;
    this.#playing.abort();
    clearTimeout(this.#timer);
    shell.stage.replaceChildren();
    dispatchEvent(new Event("focus"));
    journal.trialIndex = null;
    return fault;
  }

  get #atItsEnd() {
    return this.#endedOn !== null;
  }

  #focusAfterDialog() {
    const open = this.#run.clock.reasons.has("withdraw_dialog");
    if (this.#hadDialog && !open) this.#focus();
    this.#hadDialog = open;
  }

  #focus() {
    if (!document.querySelector("dialog[open]")) this.#frame.contentWindow?.focus();
  }

  /** @param {MessageEvent} event */
  #connect({ data, ports: [port], source }) {
    if (source !== this.#frame.contentWindow || data?.yoked !== "hello" || !port) return;
    /** @param {MessageEvent} message */
    const hear = ({ data }) => this.#hear(data?.kind, String(data?.text));
    port.addEventListener("message", hear, { signal: this.#playing.signal });
    port.start();
    this.#greeted(String(data.text));
  }

  /**
   * @param {string} kind
   * @param {string} text
   */
  #hear(kind, text) {
    switch (kind) {
      case "trial":
        return this.#record(text);
      case "began":
        return this.#carryOn();
      case "last":
        return void (this.#endedOn = this.#page);
      case "idle":
        // Its last words may well be that the window can be closed.
        this.#run.store.put(endKey(this.#run), this.next);
        this.#endedOn = this.#page;
        return this.#offerEnd();
      case "finish":
        return this.#finish();
      case "crash":
        this.#report("script_error", text);
        return this.#end(text);
      case "withdraw":
        return this.#run.shell.withdraw.click();
      // This page hears nothing of the keyboard while the frame has it.
      case "focus":
        return void dispatchEvent(new Event("focus"));
      case "blur":
        return void (document.hasFocus() || dispatchEvent(new Event("blur")));
    }
    if (!PROBLEMS.includes(kind)) return;
    this.#report(kind, text);
    if (kind !== "unfit_data" && !this.#atItsEnd) this.#offerLeave(text);
  }

  /** @param {string} page */
  #greeted(page) {
    this.#greetings += 1;
    this.#page = page;
    this.#run.store.remove(endKey(this.#run));
    // To go on would join two runs.
    if (this.#pagesWithTrials.has(page)) {
      return this.#atItsEnd ? this.#finish() : this.#end("The experiment's page was loaded again.");
    }
    if (this.#atItsEnd) this.#offerEnd();
    this.#focus();
  }

  #loaded() {
    const loads = (this.#loads += 1);
    this.#focus();
    const check = () => this.#greetings < loads && this.#left("a page that cannot be shown");
    setTimeout(check, LATE_WORD_MS);
  }

  /** @param {SecurityPolicyViolationEvent} event */
  #refused({ blockedURI, effectiveDirective }) {
    if (effectiveDirective !== "frame-src") return;
    setTimeout(() => this.#left(blockedURI || "another site"), LATE_WORD_MS);
  }

  /**
   * Many experiments end by sending people to their recruiter, which is now done here.
   *
   * @param {string} place
   */
  #left(place) {
    if (this.#playing.signal.aborted) return;
    if (this.#atItsEnd) return this.#finish();
    const fault = `The experiment went to ${place} before its last trial.`;
    this.#report("blocked_request", fault);
    this.#end(fault);
  }

  #finish() {
    if (this.#pointsColumn && !this.#hasSeenPoints) {
      this.#report("unfit_data", `No trial had the column of the points, ${this.#pointsColumn}.`);
    }
    this.#end(this.trials.length ? null : "The experiment ended without recording a trial.");
  }

  /** @param {string} text */
  #record(text) {
    /** @type {Json} */
    let data;
    try {
      data = { ...JSON.parse(text) };
    } catch {
      data = { unreadable: text };
    }
    this.#checkPoints(data[this.#pointsColumn]);
    const rows = inRows(data, this.next);
    if (rows.length > 1) this.#report("unfit_data", "A trial of over 1 MB takes further rows.");
    for (const row of rows) this.#store(row);
  }

  /** @param {string} data */
  #store(data) {
    const { clock, journal, outbox, store, token } = this.#run;
    if (this.next >= MOST.trials) return this.#end(`It has more than ${MOST.trials} trials.`);
    const pauses = clock.history.slice(Math.max(0, this.#pausesBefore));
    const trial = {
      trial_index: this.next++,
      run: this.#run.number,
      onset_ms: this.#sinceMs,
      tab_hidden: pauses.some(({ reasons }) => reasons.has("tab_hidden")),
      focus_lost: pauses.some(({ reasons }) => reasons.has("focus_lost")),
      data,
    };
    outbox.add(token, "trials", trial);
    this.trials.push(trial);
    this.#pagesWithTrials.add(this.#page);
    this.#sinceMs = performance.now();
    // An absence that is still going on belongs to the next trial too.
    this.#pausesBefore = clock.pauses - Number(clock.paused);
    journal.trialIndex = this.next;
    if (this.#endedOn !== this.#page) this.#carryOn();
    else if (store.get(endKey(this.#run))) store.put(endKey(this.#run), this.next);
  }

  /** @param {unknown} value */
  #checkPoints(value) {
    if (!this.#pointsColumn || value === undefined || value === null) return;
    this.#hasSeenPoints = true;
    const points = typeof value === "object" ? NaN : Number(value);
    if (Number.isInteger(points) && Math.abs(points) <= MOST.points) return;
    const rule = `must be whole numbers up to ${MOST.points}. Fractions are rounded.`;
    this.#report("unfit_data", `The points in ${this.#pointsColumn} ${rule}`);
  }

  /**
   * @param {string} name
   * @param {string} detail
   */
  #report(name, detail) {
    const { journal, shell } = this.#run;
    const line = `${name.replace("_", " ")}: ${detail.slice(0, 500)}`;
    if (this.problems.includes(line) || this.problems.length >= MOST.problems) return;
    this.problems.push(line);
    journal.report(name, detail);
    const title = shell.texts.plain("problems_title", { count: this.problems.length });
    const items = this.problems.map((each) => html("li", {}, each));
    this.#list.replaceChildren(html("summary", {}, title), html("ul", {}, ...items));
    this.#list.hidden = !this.#isPreview;
  }

  #carryOn() {
    clearTimeout(this.#timer);
    if (this.#atItsEnd) this.#run.store.remove(endKey(this.#run));
    this.#endedOn = null;
    this.#bar.hidden = true;
  }

  /**
   * Only the participant can tell whether a fault has stopped the experiment.
   *
   * @param {string} fault
   */
  #offerLeave(fault) {
    if (!this.#bar.hidden) return;
    this.#offer("trouble_notice", "trouble_leave", () => this.#end(`They left after: ${fault}`));
    this.#timer = setTimeout(leaveFullScreen, STUCK_MS);
  }

  /** For a last page that nothing ends, such as one that says thank you. */
  #offerEnd() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#offer("ending_notice", "ending_continue", () => this.#finish());
      leaveFullScreen();
    }, LAST_PAGE_MS);
  }

  /**
   * @param {string} noticeKey
   * @param {string} labelKey
   * @param {() => void} act
   */
  #offer(noticeKey, labelKey, act) {
    const { texts } = this.#run.shell;
    const way = button(texts.plain(labelKey), "secondary");
    way.addEventListener("click", act);
    this.#bar.replaceChildren(html("span", {}, texts.plain(noticeKey)), way);
    this.#bar.hidden = false;
  }
}

/**
 * Holds the number of trials while the experiment shows its last page.
 *
 * @param {Run} run
 */
export function endKey({ token }) {
  return `draft/${token}/last-page/`;
}

function leaveFullScreen() {
  if (document.fullscreenElement instanceof HTMLIFrameElement) void document.exitFullscreen();
}
