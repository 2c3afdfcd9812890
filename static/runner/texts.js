/** The study's words, with their `{placeholders}` filled in. */

import { html } from "./dom.js";

/** @typedef {Record<string, string | number>} Values */

export class Texts {
  #words;
  #language;

  /**
   * @param {Record<string, string>} words
   * @param {string} language
   */
  constructor(words, language) {
    this.#words = words;
    this.#language = language;
  }

  /**
   * @param {string} key
   * @param {Values} [values]
   */
  plain(key, values = {}) {
    return this.#fill(this.#words[key] ?? key, values);
  }

  /**
   * @param {string} key Ends in `_page`: the server has made its text safe HTML.
   * @param {Values} [values]
   */
  page(key, values = {}) {
    const page = html("div", { class: "prose" });
    page.innerHTML = this.#words[key] ?? key;
    const walker = document.createTreeWalker(page, NodeFilter.SHOW_TEXT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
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
    return value.toLocaleString(this.#language, options);
  }

  /**
   * @param {string} words
   * @param {Values} values
   */
  #fill(words, values) {
    return words.replace(/\{(\w+)\}/g, (placeholder, name) => {
      const value = Object.hasOwn(values, name) ? values[name] : placeholder;
      return typeof value === "number" ? this.number(value) : value;
    });
  }
}
