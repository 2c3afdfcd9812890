/** The line to `yoked markers` on this computer, which passes markers to Lab Streaming Layer. */

const TICK_MS = 100;
const RETRY_MS = 1000;

/** @typedef {"absent" | "busy" | "unheard" | "recorded"} LineState `unheard`: nothing records. */

/** Dispatches "change" when its state does. */
export class MarkerLine extends EventTarget {
  /** @type {LineState} */
  state = "absent";
  /** @type {WebSocket | null} */
  #socket = null;

  /**
   * @param {string} address
   * @param {AbortSignal} signal Frees the command for another tab.
   */
  constructor(address, signal) {
    super();
    // From these the command learns how this page's clock stands to its own.
    const ticking = setInterval(() => this.#send({}), TICK_MS);
    signal.addEventListener("abort", () => {
      clearInterval(ticking);
      this.#socket?.close();
    });
    this.#connect(address, signal);
  }

  /**
   * @param {string} marker
   * @param {number} atMs
   */
  mark(marker, atMs) {
    this.#send({ marker, at_ms: atMs });
  }

  /** @param {object} fields */
  #send(fields) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    this.#socket.send(JSON.stringify({ ...fields, sent_ms: performance.now() }));
  }

  /**
   * @param {string} address
   * @param {AbortSignal} signal
   */
  #connect(address, signal) {
    if (signal.aborted) return;
    let busy = false;
    const socket = (this.#socket = new WebSocket(address));
    socket.onmessage = ({ data }) => {
      busy = data === "busy";
      this.#become(data);
    };
    socket.onclose = () => {
      if (!busy) this.#become("absent");
      setTimeout(() => this.#connect(address, signal), RETRY_MS);
    };
  }

  /** @param {LineState} state */
  #become(state) {
    if (state === this.state) return;
    this.state = state;
    this.dispatchEvent(new Event("change"));
  }
}
