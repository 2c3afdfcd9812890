/** The little of a browser that the outbox needs. Time passes only when a test says so. */

import { Api } from "../../static/runner/api.js";
import { Outbox } from "../../static/runner/outbox.js";
import { Store } from "../../static/runner/storage.js";

const realSetImmediate = setImmediate;
const TICK_MS = 50;

/** Lets everything happen that needs no time. */
export function settle() {
  return new Promise(realSetImmediate);
}

export function json(status, body = {}) {
  return new Response(JSON.stringify(body), { status });
}

/** It has no IndexedDB, as where that is blocked. The tests in a real browser cover the copies. */
export class Browser {
  /** Every upload that was tried, as `{token, trials, events}`. */
  uploads = [];
  /** The trials that the server has committed, by token and index. */
  #trials = new Map();
  events = [];
  /** Gives the reply to an upload. Replace it to make trouble. */
  answer = (upload) => this.commit(upload);
  window = new EventTarget();
  #timers;

  constructor(test) {
    this.#timers = test.mock.timers;
    this.#timers.enable();
    test.mock.method(AbortSignal, "timeout", timeOut);
    const entry = { state: null, replaceState: (state) => (entry.state = structuredClone(state)) };
    const globals = {
      addEventListener: this.window.addEventListener.bind(this.window),
      removeEventListener: this.window.removeEventListener.bind(this.window),
      BroadcastChannel: newChannelClass(),
      fetch: (_, options) => this.#fetch(options),
      history: entry,
      localStorage: newStorage(),
      location: { pathname: "/s/study", search: "", hash: "" },
    };
    for (const [name, value] of Object.entries(globals)) {
      Object.defineProperty(globalThis, name, { value, configurable: true });
    }
  }

  /** A page load, as `main.js` begins it. */
  async openTab() {
    const [store, api] = [new Store(), new Api()];
    await store.restore();
    const outbox = new Outbox(store, api);
    outbox.drain();
    return { api, outbox, store };
  }

  commit({ token, trials, events }) {
    for (const trial of trials) this.#trials.set(`${token}/${trial.trial_index}`, { token, trial });
    this.events.push(...events);
    return json(200, { acknowledged: trials.length + events.length });
  }

  /** The indices of a session's trials on the server, in the order of their arrival. */
  committed(token) {
    const own = [...this.#trials.values()].filter((each) => each.token === token);
    return own.map(({ trial }) => trial.trial_index);
  }

  async pass(durationMs) {
    await settle();
    for (let passedMs = 0; passedMs < durationMs; passedMs += TICK_MS) {
      this.#timers.tick(TICK_MS);
      await settle();
    }
  }

  #fetch({ body, headers, signal }) {
    const upload = { token: headers.Authorization.replace("Bearer ", ""), ...JSON.parse(body) };
    this.uploads.push(upload);
    return new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      Promise.resolve(upload).then(this.answer).then(resolve, reject);
    });
  }
}

/** Node's own keeps to the real time. */
function timeOut(afterMs) {
  const waiting = new AbortController();
  setTimeout(() => waiting.abort(), afterMs);
  return waiting.signal;
}

function newStorage() {
  const items = Object.create({
    getItem: (key) => items[key] ?? null,
    setItem: (key, value) => void (items[key] = value),
    removeItem: (key) => void delete items[key],
  });
  return items;
}

/** Node's own would keep it from exiting, and would join one test's tabs to another's. */
function newChannelClass() {
  const open = [];
  return class {
    constructor(name) {
      this.name = name;
      open.push(this);
    }

    postMessage(data) {
      const others = open.filter((each) => each !== this && each.name === this.name);
      for (const other of others) queueMicrotask(() => other.onmessage({ data }));
    }
  };
}
