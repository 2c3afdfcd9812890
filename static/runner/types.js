/**
 * What passes between the runner and a task.
 *
 * A task is `task.js`, whose default export is a `CreateTask`, with `task.css` beside it. The
 * runner owns the order of screens, the trial loop, the common response fields, saving, resuming,
 * progress and points. The task draws one trial at a time.
 */

/** @typedef {Record<string, any>} Json */

/** @typedef {(kit: Kit) => Task} CreateTask */

/**
 * @typedef {object} Kit
 * @property {any} briefing What the Python task's `briefing()` returned.
 * @property {HTMLImageElement[]} pictures Those that the Python task's `pictures()` names, loaded.
 * @property {import("./texts.js").Texts} texts `plain(key, values)` and `page(key, values)`.
 * @property {import("./clock.js").Clock} clock
 * @property {(name: string, slide: Slide) => Promise<void>} showSlide Covers the stage with a
 *   self-paced screen, then brings the stage back.
 * @property {(name: string, frameMs: number) => void} markDisplay Names what was just drawn, inside
 *   the frame of that time, for the lab's markers and photodiode. A name is up to 30 small letters,
 *   digits and `_`, and begins with a letter.
 */

/**
 * @typedef {object} Task
 * @property {(stage: HTMLElement) => Promise<boolean>} [suitable] Its own test of the device.
 * @property {() => Slide[]} instructions
 * @property {(stage: HTMLElement) => Promise<void>} [practice] Before the check. Nothing is stored.
 * @property {(index: number, steps: any[], firstOfRun: boolean) => Slide | null} [interlude]
 *   A self-paced screen before trial `index`, such as a break.
 * @property {(trial: Trial) => Promise<number | void>} play Shows one trial and calls its `record`
 *   exactly once, or the page stops with an error. If it returns the frame on which it ended, the
 *   next trial starts on that same frame.
 * @property {(run: import("./run.js").Run, state: import("./messages.js").SessionState) =>
 *   Promise<void>} [conduct] For a session without a schedule, it takes the trial loop's place.
 * @property {(step: any, response: any) => number} [points] Those that the participant may see
 *   for a trial. Without this, no points are shown.
 */

/**
 * @typedef {object} Slide
 * @property {string} page The key of a text ending in `_page`.
 * @property {Record<string, string | number>} [values] For its placeholders.
 * @property {Element} [picture]
 */

/**
 * `play` is called inside an animation frame, so what it draws at once appears at `startMs`.
 *
 * @typedef {object} Trial
 * @property {number} index
 * @property {any} step What the Python task's `reveal()` returned.
 * @property {HTMLElement} stage It keeps its contents from one trial to the next.
 * @property {number} startMs
 * @property {AbortSignal} signal Aborted when the trial ends or the page stops. Give it to
 *   listeners, so that none outlives its trial.
 * @property {(fields: Json, gesture: Gesture | null, shownMs?: number) => Promise<void>} record
 *   Stores the response in the browser, within the same frame: await it before any feedback.
 *   `fields` are the task's own columns. The gesture is null for a missed trial. `rt_ms` counts
 *   from `shownMs`, by default `startMs`, and leaves out pauses.
 * @property {(name: string, value?: number) => void} note Logs an event beside the trial.
 */

/**
 * How and when a response was made. `gestureOf` and `choose` in `input.js` give one.
 *
 * @typedef {object} Gesture
 * @property {number} atMs
 * @property {"mouse" | "touch" | "pen" | "keyboard" | "assistive"} input
 * @property {boolean} synthetic
 */

export {};
