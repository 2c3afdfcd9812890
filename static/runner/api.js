/** Requests to the server. Each is safe to repeat, so one that may have failed is sent again. */

const FIRST_TIMEOUT_MS = 8000;
const LONGEST_TIMEOUT_MS = 40_000;
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 8000;

export const UNKNOWN_TOKEN = 401;
export const NOT_FOUND = 404;
export const WRONG_STATE = 409;
export const ERASED = 410;

/** The server answered, and the answer was no. */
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
    return this.status >= 500 || this.status === 408 || this.status === 429;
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

/** @typedef {{token?: string, body?: unknown}} Request A request with a body is a POST. */

/** Dispatches "change" after each request. */
export class Api extends EventTarget {
  /** Temporary failures since the server last answered. */
  failures = 0;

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
        if (error instanceof Refusal && !error.temporary) throw error;
        await this.backOff();
      }
    }
  }

  /**
   * @param {string} path
   * @param {Request} request
   * @returns {Promise<any>}
   */
  async tryOnce(path, { token, body }) {
    // A slow line gets longer each time; a hung request is not waited on for long at first.
    const timeoutMs = Math.min(FIRST_TIMEOUT_MS * (this.failures + 1), LONGEST_TIMEOUT_MS);
    try {
      const response = await fetch(path, {
        method: body === undefined ? "GET" : "POST",
        headers: {
          "Content-Type": "application/json",
          ...(token && { Authorization: `Bearer ${token}` }),
        },
        body: toJson(body),
        cache: "no-store",
        signal: AbortSignal.timeout(timeoutMs),
      });
      if (!response.ok) throw new Refusal(response.status, await response.json().catch(() => ({})));
      // A Wi-Fi login page answers 200 too, and fails here.
      const reply = await response.json();
      this.failures = 0;
      return reply;
    } catch (error) {
      this.failures = error instanceof Refusal && !error.temporary ? 0 : this.failures + 1;
      throw error;
    } finally {
      this.dispatchEvent(new Event("change"));
    }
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
