/**
 * Adaptive blocks. The server's choice is fetched while the trials before it are played, and is
 * never waited for: without it, the block that the schedule already holds is played.
 */

import { Refusal } from "./api.js";
import { sleep } from "./clock.js";

/** @import { AdaptiveBlock, SessionState } from "./messages.js" */
/** @import { Run } from "./run.js" */

const DEFAULT = 0;
const FIRST_ASK_MS = 500;
const ASK_AGAIN_MS = 1000;

export class Choices {
  #run;
  #steps;
  #blocks;
  /** @type {Map<AdaptiveBlock, number>} The alternative of each block that has begun. */
  #played = new Map();
  /** @type {Set<AdaptiveBlock>} */
  #asked = new Set();

  /**
   * It puts chosen steps into `steps`. A block goes on as it began, in whichever page load.
   *
   * @param {Run} run
   * @param {SessionState} state
   * @param {{index: number, alternative?: number | null}} lastShown
   */
  constructor(run, { blocks, responses, steps }, lastShown) {
    this.#run = run;
    this.#steps = steps;
    this.#blocks = blocks;
    const begun = Object.entries(responses).map(([at, each]) => [at, each?.played_alternative]);
    for (const [index, alternative] of [...begun, [lastShown.index, lastShown.alternative]]) {
      const block = this.#blockAt(Number(index));
      if (block && typeof alternative === "number") this.#begin(block, alternative);
    }
  }

  /**
   * Asks for each choice that is due once the trials before `index` are stored.
   *
   * @param {number} index
   */
  prepare(index) {
    for (const block of this.#blocks) {
      if (block.due_after <= index && index <= block.start && !this.#asked.has(block)) {
        this.#asked.add(block);
        this.#fetch(block);
      }
    }
  }

  /**
   * Settles the step at `index`, just before it is shown.
   *
   * @param {number} index
   * @returns {number | null} Its alternative, or null outside adaptive blocks.
   */
  settle(index) {
    const block = this.#blockAt(index);
    return block ? this.#begin(block, block.chosen ?? DEFAULT) : null;
  }

  /** @param {number} index */
  #blockAt(index) {
    return this.#blocks.find(({ start, stop }) => start <= index && index < stop);
  }

  /**
   * @param {AdaptiveBlock} block
   * @param {number} alternative
   */
  #begin(block, alternative) {
    const begun = this.#played.get(block);
    if (begun !== undefined) return begun;
    const held = alternative === block.chosen;
    if (held) this.#steps.splice(block.start, block.steps.length, ...block.steps);
    this.#played.set(block, held ? alternative : DEFAULT);
    return held ? alternative : DEFAULT;
  }

  /** @param {AdaptiveBlock} block */
  async #fetch(block) {
    const { api, shell, token } = this.#run;
    for (let pauseMs = FIRST_ASK_MS; ; pauseMs = ASK_AGAIN_MS) {
      await sleep(pauseMs);
      if (block.settled || this.#played.has(block) || shell.stopped.aborted) return;
      try {
        Object.assign(block, await api.tryOnce(`/api/session/blocks/${block.start}`, { token }));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        if (!error.temporary) return;
      }
    }
  }
}
