/** Requests to the server. Each is safe to repeat, so one that may have failed is sent again. */

const FIRST_TIMEOUT_MS = 8000;
const LONGEST_TIMEOUT_MS = 40_000;
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 8000;
/** One failed or slow request is not worth a participant's attention. */
const CUT_OFF_AFTER = { failures: 3, silenceMs: 5000 };

export const UNREACHABLE = 0;
export const UNKNOWN_TOKEN = 401;
export const NOT_FOUND = 404;
export const WRONG_STATE = 409;
export const ERASED = 410;

/** Extensions that wrap `fetch` may let these loose again, as if nothing had handled them. */
export const networkErrors = new WeakSet();

/** A request was not carried out. Any other error is a mistake in the code, and is not retried. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{detail?: unknown, problems?: Record<string, string>}} reply
   */
  constructor(status, { detail, problems = {} }) {
    super(typeof detail === "string" ? detail : `HTTP ${status}`);
    this.status = status;
    this.problems = problems;
  }

  get temporary() {
    return this.status >= 500 || [UNREACHABLE, 408, 429].includes(this.status);
  }
}

/**
 * @param {unknown} error
 * @param {number[]} statuses
 */
export function refusedWith(error, ...statuses) {
  return error instanceof Refusal && statuses.includes(error.status);
}

/**
 * Half a surrogate pair, as left by a cut emoji, is not text that a server can store.
 *
 * @param {unknown} value
 */
export function toJson(value) {
  return JSON.stringify(value, (_, part) =>
    typeof part === "string" ? part.replace(/\p{Surrogate}/gu, "\uFFFD") : part,
  );
}

/** @typedef {{token?: string, body?: unknown, keepalive?: boolean}} Request With a body, a POST. */

/** Dispatches "change" after each request, and when one has been waited on for long. */
export class Api extends EventTarget {
  /** Temporary failures since the server last answered. */
  failures = 0;
  cutOff = false;

  /**
   * Keeps trying until the server answers or refuses for good.
   *
   * @param {string} path
   * @param {Request} request
   * @returns {Promise<any>}
   */
  async request(path, request) {
    for (;;) {
      try {
        return await this.tryOnce(path, request);
      } catch (error) {
        if (!(error instanceof Refusal) || !error.temporary) throw error;
        await this.backOff();
      }
    }
  }

  /**
   * @param {string} path
   * @param {Request} request
   * @returns {Promise<any>}
   */
  async tryOnce(path, { token, body, keepalive }) {
    // A slow line gets longer each time; a hung request is not waited on for long at first.
    const timeoutMs = Math.min(FIRST_TIMEOUT_MS * (this.failures + 1), LONGEST_TIMEOUT_MS);
    const options = {
      method: body === undefined ? "GET" : "POST",
      headers: {
        "Content-Type": "application/json",
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      body: toJson(body),
      keepalive,
      signal: AbortSignal.timeout(timeoutMs),
    };
    const silence = setTimeout(() => this.#report(true), CUT_OFF_AFTER.silenceMs);
    const response = await fetch(path, options).catch(
      (error) => void networkErrors.add(Object(error)),
    );
    // A Wi-Fi login page answers 200 too, but not in JSON.
    const reply = await response?.json().catch(() => null);
    clearTimeout(silence);
    const status = response && !response.ok ? response.status : UNREACHABLE;
    const refusal = response?.ok && reply ? null : new Refusal(status, reply ?? {});
    this.failures = refusal?.temporary ? this.failures + 1 : 0;
    this.#report(this.failures >= (this.cutOff ? 1 : CUT_OFF_AFTER.failures));
    if (refusal) throw refusal;
    return reply;
  }

  /** @param {boolean} cutOff */
  #report(cutOff) {
    this.cutOff = cutOff;
    this.dispatchEvent(new Event("change"));
  }

  /**
   * Random in length, so that browsers do not all return to a restarted server at once.
   *
   * @returns {Promise<void>}
   */
  backOff() {
    const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** (this.failures - 1), LONGEST_PAUSE_MS);
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        removeEventListener("online", wake);
        resolve();
      };
      const timer = setTimeout(wake, pauseMs * (0.5 + Math.random() / 2));
      addEventListener("online", wake);
    });
  }
}

/**
 * @param {Api} api
 * @param {string} token
 * @returns {Promise<import("./messages.js").SessionState | null>} Null if the server has none.
 */
export async function readSession(api, token) {
  try {
    return await api.request("/api/session", { token });
  } catch (error) {
    if (refusedWith(error, UNKNOWN_TOKEN)) return null;
    throw error;
  }
}
