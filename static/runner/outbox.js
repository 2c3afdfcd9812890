/**
 * Holds trials and events from the moment they happen until the server has committed them.
 *
 * It sends whatever this browser holds, under each item's own token, so the trials of an earlier
 * person on the same computer arrive too.
 */

import { ERASED, Refusal, UNKNOWN_TOKEN, WRONG_STATE } from "./api.js";

/** @import { Api } from "./api.js" */
/** @import { Store } from "./storage.js" */
/** @import { Json } from "./types.js" */

const BATCH_SIZE = 25;
const REFUSED_RETRY_MS = 15_000;

/** @typedef {"trials" | "events"} Kind */
/** @typedef {{key: string, token: string, kind: Kind, body: Json}} Item */
/**
 * @typedef {Item & {strikes: number, resting: boolean}} Queued Each error that the server gives is
 *   a strike. It sends the item to the back, in a batch of half the size, so that a bad one ends
 *   up alone and last.
 */

/** Dispatches "change" as items come and go, and "erased" when the server has erased a session. */
export class Outbox extends EventTarget {
  #store;
  #api;
  /** @type {Map<string, Queued>} */
  #queue = new Map();
  #draining = false;
  /** @type {Set<string>} The tokens of erased sessions. */
  erased = new Set();

  /**
   * @param {Store} store
   * @param {Api} api
   */
  constructor(store, api) {
    super();
    this.#store = store;
    this.#api = api;
  }

  /** Takes on what earlier page loads and other tabs have left. */
  async load() {
    for (const item of await this.#store.list("outbox/")) this.#enqueue(item);
    this.#drain();
  }

  /**
   * Resolves once the item is durable, without waiting for the network.
   *
   * @param {string} token
   * @param {Kind} kind
   * @param {Json} body
   */
  async add(token, kind, body) {
    if (this.erased.has(token)) return;
    // Sorted by key, a session's trials are in order. The last slash ends the key as a prefix.
    const place = String(body.number ?? body.trial_index).padStart(7, "0");
    const item = { key: `outbox/${token}/${kind}/${place}/${body.run}/`, token, kind, body };
    await this.#store.put(item.key, item, kind === "trials" ? "strict" : "relaxed");
    this.#enqueue(item);
    this.#drain();
  }

  /**
   * @param {string} token
   * @param {Kind} kind
   */
  unsent(token, kind) {
    return bodies(this.#itemsOf(token), kind);
  }

  /** @param {string} token */
  hasRefusedTrials(token) {
    return this.#itemsOf(token).some((item) => item.kind === "trials" && item.resting);
  }

  /** @param {string} [token] If left out, everyone's. */
  async trialsSent(token) {
    while (bodies(token ? this.#itemsOf(token) : [...this.#queue.values()], "trials").length) {
      await new Promise((resolve) => this.addEventListener("change", resolve, { once: true }));
    }
  }

  /** @param {string} token */
  async erase(token) {
    this.erased.add(token);
    for (const item of this.#itemsOf(token)) this.#queue.delete(item.key);
    await this.#store.remove(`outbox/${token}/`, `answers/${token}/`, `shown/${token}/`);
    this.dispatchEvent(new Event("erased"));
    this.dispatchEvent(new Event("change"));
  }

  /** @param {string} token */
  #itemsOf(token) {
    return [...this.#queue.values()].filter((item) => item.token === token);
  }

  /** @param {Item} item */
  #enqueue(item) {
    if (this.erased.has(item.token) || this.#queue.has(item.key)) return;
    this.#queue.set(item.key, { ...item, strikes: 0, resting: false });
  }

  async #drain() {
    if (this.#draining) return;
    this.#draining = true;
    for (let batch = this.#nextBatch(); batch.length; batch = this.#nextBatch()) {
      await this.#send(batch);
      this.dispatchEvent(new Event("change"));
    }
    this.#draining = false;
  }

  #nextBatch() {
    const ready = [...this.#queue.values()].filter((item) => !item.resting);
    const [first] = ready.sort((a, b) => a.strikes - b.strikes);
    if (!first) return [];
    const { token, strikes } = first;
    const alike = ready.filter((item) => item.token === token && item.strikes === strikes);
    return alike.slice(0, Math.max(1, BATCH_SIZE / 2 ** strikes));
  }

  /** @param {Queued[]} batch */
  async #send(batch) {
    const { token } = batch[0];
    const body = { trials: bodies(batch, "trials"), events: bodies(batch, "events") };
    try {
      const receipt = await this.#api.tryOnce("/api/session/trials", { token, body });
      if (receipt.acknowledged !== batch.length) throw new Refusal(502, {});
    } catch (error) {
      return error instanceof Refusal ? this.#refused(batch, error) : this.#api.backOff();
    }
    for (const { key } of batch) this.#queue.delete(key);
    this.#store.remove(...batch.map(({ key }) => key));
  }

  /**
   * @param {Queued[]} batch
   * @param {Refusal} refusal
   */
  async #refused(batch, { status, temporary }) {
    if (status === ERASED) return this.erase(batch[0].token);
    for (const item of batch) item.strikes += 1;
    if (temporary) return this.#api.backOff();
    const wholeSession = status === UNKNOWN_TOKEN || status === WRONG_STATE;
    if (batch.length > 1 && !wholeSession) return;
    // Events are not worth keeping for a session that takes none. A trial is never given up.
    const useless = batch.filter((item) => wholeSession && item.kind === "events");
    for (const { key } of useless) this.#queue.delete(key);
    if (useless.length) this.#store.remove(...useless.map(({ key }) => key));
    for (const item of batch) item.resting = true;
    setTimeout(() => {
      for (const item of batch) item.resting = false;
      this.#drain();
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
