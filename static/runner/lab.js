/** A session that an experimenter runs: its button box, its breaks, its patch and its markers. */

import { button, html } from "./dom.js";
import { BOX_KEYS, choose, useButtonBox } from "./input.js";
import { MarkerLine } from "./markers.js";
import { Photodiode } from "./photodiode.js";
import { actions } from "./screens.js";

/** @import { Journal } from "./journal.js" */
/** @import { Page } from "./main.js" */
/** @import { LabSettings, SessionState } from "./messages.js" */

const BLINK_MS = 1000;

export class Lab {
  /** A participant takes the browser over, which is not so in a rehearsal. */
  handsOver;
  #shell;
  #settings;
  #participant;
  #runNumber;
  #link;
  #closing = new AbortController();
  /** @type {MarkerLine | null} */
  #line = null;
  /** @type {Photodiode | null} */
  #photodiode = null;
  /** @type {Journal | null} */
  #journal = null;
  /** The experimenter has chosen to go on, until markers are recorded again. */
  #excused = false;

  /**
   * @param {Page} page
   * @param {SessionState} state
   * @param {LabSettings} settings
   */
  constructor({ clock, entry, shell }, { kind, participant, run }, settings) {
    const { keys, marker_port, markers, photodiode, photodiode_px } = settings;
    const path = `/s/${entry.slug}`;
    this.handsOver = kind !== "preview";
    this.#shell = shell;
    this.#settings = settings;
    this.#participant = participant;
    this.#runNumber = run;
    this.#link = location.origin + path;
    shell.stopped.addEventListener("abort", () => this.close());
    if (shell.stopped.aborted) return;
    useButtonBox(keys);
    if (settings.experimenter_ends_breaks) shell.experimenterKey = settings.experimenter_key;
    if (photodiode !== "none") this.#photodiode = new Photodiode(photodiode, photodiode_px);
    if (markers) {
      this.#line = new MarkerLine(`ws://127.0.0.1:${marker_port}${path}`, this.#closing.signal);
      this.#line.addEventListener("change", () => (this.#excused &&= !this.#recorded));
    }
    let { pauses } = clock;
    clock.addEventListener("change", () => {
      if (clock.pauses > pauses) this.mark("pause");
      pauses = clock.pauses;
    });
  }

  get #recorded() {
    return !this.#line || this.#line.state === "recorded";
  }

  /** Whether the next trial must wait for `awaitRecorder`. */
  get holding() {
    return !this.#recorded && !this.#excused;
  }

  /** @param {Journal} journal It says which trial is on, and keeps a copy of each marker. */
  follow(journal) {
    this.#journal = journal;
  }

  /**
   * `yoked.lab.markers` reads these. Outside the trials, as in practice, nothing is marked.
   *
   * @param {string} name
   * @param {number} [atMs]
   * @param {{flash?: boolean, index?: number | null}} [how]
   */
  mark(name, atMs = performance.now(), { flash = false, index = this.#journal?.trialIndex } = {}) {
    if (typeof index !== "number" || this.#closing.signal.aborted) return;
    if (flash) this.#photodiode?.flash();
    this.#line?.mark(`${name}/trial=${index}/run=${this.#runNumber}/${this.#participant}`, atMs);
    const recorded = this.#line && Number(this.#recorded);
    const note = () => this.#journal?.note(`mark_${name}`, recorded, atMs, index);
    // A frame must not wait for the browser's storage, but a hidden page may be about to go.
    if (document.hidden) note();
    else setTimeout(note);
  }

  /** For the experimenter, before the participant takes over. */
  async checkEquipment() {
    await this.#shell.haltIfStopped();
    const { texts } = this.#shell;
    const { experimenter_ends_breaks, experimenter_key: key } = this.#settings;
    const showing = new AbortController();
    const proceed = button(texts.plain("continue"));
    const blinking = setInterval(
      () => requestAnimationFrame(() => showing.signal.aborted || this.#photodiode?.flash()),
      BLINK_MS,
    );
    showing.signal.addEventListener("abort", () => clearInterval(blinking));
    this.#closing.signal.addEventListener("abort", () => showing.abort());
    this.#shell.show(
      "lab_check",
      texts.page("lab_check_page", { participant: this.#participant }),
      experimenter_ends_breaks && texts.page("lab_breaks_page", { key }),
      this.#boxTest(showing.signal),
      this.#photodiode && html("p", {}, texts.plain("lab_photodiode")),
      this.#lineStatus(showing.signal),
      this.handsOver && html("p", {}, texts.plain("lab_sign_out")),
      actions(proceed),
    );
    await choose([{ value: null, button: proceed, keys: [key] }]);
    showing.abort();
  }

  /** Trials without markers are lost to a recording, so going on without them is a choice. */
  async awaitRecorder() {
    const { texts } = this.#shell;
    const showing = new AbortController();
    const { signal } = showing;
    const proceed = button(texts.plain("continue"));
    const without = button(texts.plain("lab_without_markers"), "secondary");
    const follow = () => (proceed.disabled = !this.#recorded);
    this.#line?.addEventListener("change", follow, { signal });
    follow();
    const page = texts.page("lab_hold_page");
    this.#shell.show("lab_hold", page, this.#lineStatus(signal), actions(without, proceed));
    await choose([
      { value: null, button: proceed, keys: [this.#settings.experimenter_key] },
      { value: null, button: without },
    ]);
    this.#excused = !this.#recorded;
    showing.abort();
  }

  close() {
    this.#closing.abort();
  }

  /** @param {AbortSignal} signal */
  #boxTest(signal) {
    const { texts } = this.#shell;
    const lamps = Object.keys(this.#settings.keys).map((name) => {
      const lamp = html("li", { "data-button": name }, texts.plain(`lab_button_${name}`));
      /** @type {(event: KeyboardEvent) => void} */
      const light = ({ key }) => void (key === BOX_KEYS[name] && lamp.classList.add("pressed"));
      addEventListener("keydown", light, { signal });
      return lamp;
    });
    if (!lamps.length) return null;
    const prompt = html("p", {}, texts.plain("lab_box"));
    return html("div", {}, prompt, html("ul", { class: "lamps" }, ...lamps));
  }

  /** @param {AbortSignal} signal */
  #lineStatus(signal) {
    const line = this.#line;
    if (!line) return null;
    const command = `yoked markers ${this.#link} --port ${this.#settings.marker_port}`;
    const status = html("div", { class: "detail", role: "status" });
    const follow = () => {
      status.dataset.markers = line.state;
      status.replaceChildren(this.#shell.texts.page(`lab_${line.state}_page`, { command }));
    };
    line.addEventListener("change", follow, { signal });
    follow();
    return status;
  }
}
