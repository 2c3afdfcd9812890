/**
 * Holds trials and events from the moment they happen until the server has committed them.
 *
 * The store is the queue, so every tab sends whatever this browser holds, under each item's own
 * token, and the trials of an earlier person on the same computer arrive too.
 */

import { ERASED, Refusal, UNKNOWN_TOKEN, UNREACHABLE, WRONG_STATE } from "./api.js";

/** @import { Api } from "./api.js" */
/** @import { Store } from "./storage.js" */
/** @import { Json } from "./types.js" */

const BATCH_SIZE = 25;
/** More might never get through a slow line before the request is given up. */
const BATCH_CHARACTERS = 250_000;
const REFUSED_RETRY_MS = 15_000;
/** A server that is restarting or busy gives these, whatever it is sent. */
const SERVER_AWAY = [UNREACHABLE, 429, 502, 503];

/** @typedef {"trials" | "events"} Kind */
/** @typedef {{key: string, token: string, kind: Kind, body: Json}} Item */

/** Dispatches "change" as items go, and when a session is erased. */
export class Outbox extends EventTarget {
  #store;
  #api;
  /**
   * Each error that the server gives for an item is a strike. It sends the item to the back, in a
   * batch of half the size, so that a bad one ends up alone and last.
   *
   * @type {Map<string, number>}
   */
  #strikes = new Map();
  /** @type {Set<string>} The keys of items that may themselves be the cause of an error. */
  #suspect = new Set();
  /** @type {Set<string>} The keys of refused items, until their next try. */
  #resting = new Set();
  #draining = false;
  /** @type {Set<string>} The tokens of erased sessions. */
  erased = new Set();
  #otherTabs = new BroadcastChannel("yoked/erased");

  /**
   * @param {Store} store
   * @param {Api} api
   */
  constructor(store, api) {
    super();
    this.#store = store;
    this.#api = api;
    this.#otherTabs.onmessage = ({ data }) => this.erase(data);
  }

  /**
   * @param {string} token
   * @param {Kind} kind
   * @param {Json} body
   */
  add(token, kind, body) {
    if (this.erased.has(token)) return;
    // Sorted by key, a session's trials are in order. The last slash ends the key as a prefix.
    const place = String(kind === "trials" ? body.trial_index : body.number).padStart(7, "0");
    const key = `outbox/${token}/${kind}/${place}/${body.run}/`;
    this.#store.put(key, { key, token, kind, body });
    this.drain();
  }

  /**
   * @param {string} token
   * @param {Kind} kind
   */
  unsent(token, kind) {
    return bodies(this.#items(token), kind);
  }

  /** @param {string} token */
  hasRefusedTrials(token) {
    return this.#items(token).some(({ key, kind }) => kind === "trials" && this.#resting.has(key));
  }

  /**
   * Waits for every trial, and for the events that the server has not objected to.
   *
   * @param {string} [token] If left out, everyone's.
   */
  sent(token) {
    this.drain();
    /** @type {(item: Item) => boolean} */
    const awaited = ({ key, kind }) => kind === "trials" || !this.#suspect.has(key);
    return this.until(() => !this.#items(token).some(awaited));
  }

  /** @param {() => boolean} condition */
  async until(condition) {
    while (!condition()) {
      await new Promise((resolve) => this.addEventListener("change", resolve, { once: true }));
    }
  }

  /**
   * Drops all that this browser holds of a session but its token, and stops it in every tab.
   *
   * @param {string} token
   */
  erase(token) {
    if (!this.erased.has(token)) this.#otherTabs.postMessage(token);
    this.erased.add(token);
    this.#store.remove(...["outbox", "answers", "draft", "shown"].map((of) => `${of}/${token}/`));
    this.dispatchEvent(new Event("change"));
  }

  async drain() {
    if (this.#draining) return;
    this.#draining = true;
    let batch;
    do {
      batch = this.#nextBatch();
      if (batch.length) await this.#send(batch);
      else this.#draining = false;
      this.dispatchEvent(new Event("change"));
    } while (batch.length);
  }

  /**
   * @param {string} [token]
   * @returns {Item[]}
   */
  #items(token) {
    return this.#store.list(token ? `outbox/${token}/` : "outbox/");
  }

  #nextBatch() {
    const strikesOf = (/** @type {Item} */ { key }) => this.#strikes.get(key) ?? 0;
    const ready = this.#items().filter(({ key }) => !this.#resting.has(key));
    const [first] = ready.sort((a, b) => strikesOf(a) - strikesOf(b));
    if (!first) return [];
    const strikes = strikesOf(first);
    const alike = ready.filter((item) => item.token === first.token && strikesOf(item) === strikes);
    let room = BATCH_CHARACTERS;
    return alike
      .slice(0, Math.max(1, BATCH_SIZE / 2 ** strikes))
      .filter((item, at) => (room -= JSON.stringify(item.body).length) >= 0 || !at);
  }

  /** @param {Item[]} batch */
  async #send(batch) {
    const { token } = batch[0];
    const body = { trials: bodies(batch, "trials"), events: bodies(batch, "events") };
    try {
      const receipt = await this.#api.tryOnce("/api/session/trials", { token, body });
      if (receipt.acknowledged !== batch.length) throw new Refusal(200, {});
      this.#store.remove(...batch.map(({ key }) => key));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      await this.#refused(batch, error);
    }
  }

  /**
   * @param {Item[]} batch
   * @param {Refusal} refusal
   */
  async #refused(batch, { status, temporary }) {
    if (status === ERASED) return this.erase(batch[0].token);
    const keys = batch.map(({ key }) => key);
    for (const key of keys) {
      if (status !== UNREACHABLE) this.#strikes.set(key, (this.#strikes.get(key) ?? 0) + 1);
      if (!SERVER_AWAY.includes(status)) this.#suspect.add(key);
    }
    if (temporary) return this.#api.backOff();
    const wholeSession = status === UNKNOWN_TOKEN || status === WRONG_STATE;
    if (batch.length > 1 && !wholeSession) return;
    // Events are not worth keeping for a session that takes none. A trial is never given up.
    if (wholeSession) this.#store.remove(`outbox/${batch[0].token}/events/`);
    for (const key of keys) this.#resting.add(key);
    setTimeout(() => {
      for (const key of keys) this.#resting.delete(key);
      this.drain();
    }, REFUSED_RETRY_MS);
  }
}

/**
 * @param {Item[]} items
 * @param {Kind} kind
 */
function bodies(items, kind) {
  return items.filter((item) => item.kind === kind).map((item) => item.body);
}
