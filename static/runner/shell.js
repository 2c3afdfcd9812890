/** The frame around every screen: title, progress, points, notices and the way to withdraw. */

import { button, html } from "./dom.js";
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
  #stopped = false;

  /** @param {Script} script */
  constructor(script) {
    /** @type {Texts} */
    this.texts = this.useScript(script);
    this.withdraw.hidden = true;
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
    const bar = html("div", { class: "bar" }, this.#title, this.#progress, tools);
    document.body.replaceChildren(html("header", {}, this.#banner, bar), this.#main, this.#notice);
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
    if (this.#stopped) return;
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
    if (this.#stopped) return;
    this.#main.dataset.screen = name;
    if (!this.stage.isConnected) this.#main.replaceChildren(this.stage);
  }

  /**
   * Shows a screen that only another `stop` can replace, whatever is still under way.
   *
   * @param {string} name
   * @param {Child[]} children
   */
  stop(name, ...children) {
    this.#stopped = false;
    this.show(name, ...children);
    this.#stopped = true;
    this.withdraw.hidden = true;
    this.hideScore();
    document.querySelector("dialog")?.close();
  }

  /**
   * @param {number} done
   * @param {number} total
   * @param {number | null} points
   */
  showScore(done, total, points) {
    if (this.#stopped) return;
    Object.assign(this.#progress, { max: total, value: done, hidden: false });
    this.#points.hidden = points === null;
    this.#pointsValue.textContent = this.texts.number(points ?? 0);
  }

  hideScore() {
    this.#progress.hidden = this.#points.hidden = true;
  }

  /** @param {string} kind */
  markKind(kind) {
    this.#banner.hidden = kind === "real";
    this.#banner.textContent = kind === "real" ? "" : this.texts.plain(`banner_${kind}`);
  }

  /** @param {string | null} key */
  notify(key) {
    const words = key ? this.texts.plain(key) : "";
    if (this.#notice.textContent !== words) this.#notice.textContent = words;
  }
}
