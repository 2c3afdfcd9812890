/**
 * The study's words. `{count}` is filled in, and `{count|turn|turns}` picks the word that suits it.
 * On a touch screen, a text called `touch_KEY` stands in for `KEY`.
 */

import { describeDevice } from "./device.js";
import { html } from "./dom.js";
import { withHeldPictures } from "./pictures.js";

/** @typedef {Record<string, string | number>} Values */

export class Texts {
  #words;
  #touch = describeDevice().kind !== "desktop";

  /**
   * @param {Record<string, string>} words
   * @param {string} language
   */
  constructor(words, language) {
    this.#words = words;
    this.language = language;
  }

  /**
   * @param {string} key
   * @param {Values} [values]
   */
  plain(key, values = {}) {
    return this.#fill(this.#lookUp(key), values);
  }

  /**
   * @param {string} key Ends in `_page`: the server has made its text safe HTML.
   * @param {Values} [values]
   */
  page(key, values = {}) {
    const page = html("div", { class: "prose" });
    page.innerHTML = withHeldPictures(this.#lookUp(key));
    const walker = document.createTreeWalker(page, NodeFilter.SHOW_TEXT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      // A value set apart, such as the name of a key, has to survive a browser's translation.
      if (/^\{\w+\}$/.test(node.nodeValue ?? ""))
        node.parentElement?.setAttribute("translate", "no");
      node.nodeValue = this.#fill(node.nodeValue ?? "", values);
    }
    // Following a link in this tab would leave the study.
    for (const link of page.querySelectorAll("a")) {
      link.target = "_blank";
      link.rel = "noreferrer";
    }
    return page;
  }

  /**
   * @param {number} value
   * @param {Intl.NumberFormatOptions} [options]
   */
  number(value, options) {
    return value.toLocaleString(this.language, options);
  }

  /** @param {string} moment In ISO 8601. */
  time(moment) {
    return new Date(moment).toLocaleString(this.language, {
      dateStyle: "medium",
      timeStyle: "short",
    });
  }

  /**
   * @param {string[]} keys
   * @returns {string} Their texts, joined by the language's "or".
   */
  either(keys) {
    const list = new Intl.ListFormat(this.language, { type: "disjunction" });
    return list.format(keys.map((key) => this.plain(key)));
  }

  /** @param {string} key */
  has(key) {
    return Object.hasOwn(this.#words, key);
  }

  /** @param {string} key */
  #lookUp(key) {
    return (this.#touch ? this.#words[`touch_${key}`] : undefined) ?? this.#words[key] ?? key;
  }

  /**
   * @param {string} words
   * @param {Values} values
   */
  #fill(words, values) {
    return words.replace(
      /\{(\w+)(?:\|([^|{}]*)\|([^|{}]*))?\}/g,
      (placeholder, name, one, other) => {
        if (!Object.hasOwn(values, name)) return placeholder;
        const value = values[name];
        if (one !== undefined) return value === 1 ? one : other;
        return typeof value === "number" ? this.number(value) : value;
      },
    );
  }
}
