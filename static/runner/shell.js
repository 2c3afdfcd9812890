/** The frame around every screen: title, progress, points, notices and the way to withdraw. */

import { button, html } from "./dom.js";
import { actOn } from "./input.js";
import { Texts } from "./texts.js";

/** @import { Child } from "./dom.js" */
/** @import { Script } from "./messages.js" */

export class Shell {
  /** Where a task draws. */
  stage = html("div", { class: "stage" });
  #main = html("main");
  #title = html("span", { class: "title" });
  #progress = html("progress", { hidden: true });
  #pointsLabel = html("span");
  #pointsValue = html("strong");
  #points = html("p", { class: "points", hidden: true }, this.#pointsLabel, this.#pointsValue);
  #fullscreen = button("", "quiet");
  withdraw = button("", "quiet");
  #banner = html("p", { class: "banner", hidden: true });
  #notice = html("p", { class: "notice", role: "status" });
  #cover = html("div", { id: "pause-cover", role: "status", hidden: true });
  #stopping = new AbortController();
  /** Aborted once the page has come to a screen that nothing under way may replace. */
  stopped = this.#stopping.signal;
  /** @type {string | null} In the lab, the only key that ends a break. */
  experimenterKey = null;

  /** @param {Script} script */
  constructor(script) {
    /** @type {Texts} */
    this.texts = this.useScript(script);
    this.withdraw.hidden = true;
    // The second half of a double click would land on the task, once the cover has lifted.
    this.#cover.addEventListener("pointerdown", (event) => actOn(event));
    this.#fullscreen.hidden = !document.fullscreenEnabled;
    this.#fullscreen.addEventListener("click", () => {
      const toggling = document.fullscreenElement
        ? document.exitFullscreen()
        : document.documentElement.requestFullscreen();
      // It is only a comfort, so a browser may refuse.
      toggling.catch(() => (this.#fullscreen.hidden = true));
      // Otherwise the task's next Enter would press this button again.
      this.#fullscreen.blur();
    });
    const tools = html("div", { class: "tools" }, this.#points, this.#fullscreen, this.withdraw);
    const bar = html("div", { class: "bar" }, this.#title, this.#progress, this.#notice, tools);
    document.body.replaceChildren(html("header", {}, this.#banner, bar), this.#main);
  }

  /**
   * A session keeps the words that it began with, which may not be the entry page's.
   *
   * @param {Script} script
   * @returns {Texts}
   */
  useScript(script) {
    const texts = (this.texts = new Texts(script.texts, script.language));
    document.title = this.#title.textContent = script.title;
    document.documentElement.lang = script.language;
    document.documentElement.dir = texts.plain("text_direction");
    this.#progress.setAttribute("aria-label", texts.plain("progress_label"));
    this.#pointsLabel.textContent = texts.plain("points_label");
    this.#fullscreen.textContent = texts.plain("fullscreen");
    this.withdraw.textContent = texts.plain("withdraw");
    return texts;
  }

  /**
   * @param {string} name Identifies the screen to styles and tests, in any language.
   * @param {Child[]} children
   */
  show(name, ...children) {
    if (!this.stopped.aborted) this.#draw(name, children);
  }

  /**
   * @param {string} name
   * @param {Child[]} children
   */
  #draw(name, children) {
    const card = html("section", { class: "card", tabindex: -1 }, ...children);
    this.#main.dataset.screen = name;
    this.#main.replaceChildren(card);
    card.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  /** The name of the screen on show. */
  get screen() {
    return this.#main.dataset.screen ?? "";
  }

  /** @param {string} name */
  showStage(name) {
    if (this.stopped.aborted) return;
    this.#main.dataset.screen = name;
    if (!this.stage.isConnected) this.#main.replaceChildren(this.stage, this.#cover);
  }

  /**
   * Hides the stage, so that a paused display cannot be studied.
   *
   * @param {boolean} covered
   * @param {string} [pageKey] The text that says why.
   */
  cover(covered, pageKey) {
    this.#cover.hidden = !covered;
    this.#cover.replaceChildren(pageKey ? this.texts.page(pageKey) : "");
  }

  /**
   * Shows a screen that only another `stop` can replace, whatever is still under way.
   *
   * @param {string} name
   * @param {Child[]} children
   */
  stop(name, ...children) {
    this.#stopping.abort();
    this.#draw(name, children);
    this.hideScore();
    if (this.withdraw.hidden) document.querySelector("dialog")?.close();
  }

  /** A stopped page must play and claim nothing more, so there this never resolves. */
  async haltIfStopped() {
    if (this.stopped.aborted) await new Promise(() => {});
  }

  /**
   * @param {number} done
   * @param {number} total
   * @param {number | null} points
   */
  showScore(done, total, points) {
    if (this.stopped.aborted) return;
    Object.assign(this.#progress, { max: total, value: done, hidden: false });
    this.#points.hidden = points === null;
    this.#pointsValue.textContent = this.texts.number(points ?? 0);
  }

  hideScore() {
    this.#progress.hidden = this.#points.hidden = true;
  }

  /**
   * @param {string} kind
   * @param {string | null} condition
   */
  markKind(kind, condition) {
    if (kind === "real") return;
    const named = condition ? this.texts.plain("banner_condition", { condition }) : "";
    this.#banner.textContent = `${this.texts.plain(`banner_${kind}`)} ${named}`;
    this.#banner.hidden = false;
  }

  /**
   * Browsers do not announce a translation, but each changes the page's language or its words.
   *
   * @returns {Promise<void>} Resolves when one has.
   */
  translation() {
    const root = document.documentElement;
    const isTranslated = () =>
      root.lang !== this.texts.language ||
      /\btranslated-/.test(root.className) ||
      this.withdraw.textContent !== this.texts.plain("withdraw");
    return new Promise((resolve) => {
      const look = () => isTranslated() && resolve();
      const changes = new MutationObserver(look);
      changes.observe(root, { attributes: true });
      changes.observe(this.withdraw, { childList: true, characterData: true, subtree: true });
      look();
    });
  }

  /** @param {string | null} key */
  notify(key) {
    const words = key ? this.texts.plain(key) : "";
    if (this.#notice.textContent !== words) this.#notice.textContent = words;
  }
}
