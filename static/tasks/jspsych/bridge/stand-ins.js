/** What a page with no origin lacks. */

/** Storage and cookies that last as long as the page, and are its own. */
function standInForStorage() {
  for (const name of ["localStorage", "sessionStorage"]) {
    /** @type {Record<string, string>} */
    const items = Object.create({
      getItem: (/** @type {string} */ key) => (Object.hasOwn(items, key) ? items[key] : null),
      setItem: (/** @type {string} */ key, /** @type {unknown} */ value) => {
        items[key] = String(value);
      },
      removeItem: (/** @type {string} */ key) => void delete items[key],
      clear: () => Object.keys(items).forEach((key) => delete items[key]),
      key: (/** @type {number} */ at) => Object.keys(items)[at] ?? null,
      get length() {
        return Object.keys(items).length;
      },
    });
    Object.defineProperty(window, name, { value: items, configurable: true });
  }

  /** @type {Map<string, string>} */
  const cookies = new Map();
  Object.defineProperty(document, "cookie", {
    configurable: true,
    get: () => [...cookies.values()].join("; "),
    set(text) {
      const pair = String(text).split(";")[0].trim();
      cookies.set(pair.split("=")[0], pair);
    },
  });
}

/**
 * Its own files count as another site's. Unless they are asked for as such, a script's errors
 * have no words and a picture's pixels cannot be read. But a picture that was preloaded in that
 * way is loaded again for plain markup, so that is done only where pixels are wanted.
 *
 * @param {boolean} readsPixels
 */
function loadOwnFilesAcrossOrigins(readsPixels) {
  for (const kind of [HTMLScriptElement, ...(readsPixels ? [HTMLImageElement] : [])]) {
    const source = /** @type {any} */ (Object.getOwnPropertyDescriptor(kind.prototype, "src"));
    Object.defineProperty(kind.prototype, "src", {
      ...source,
      set(address) {
        if (!/^(\w+:|\/\/)/.test(address) || String(address).startsWith(folder)) {
          this.crossOrigin ??= "anonymous";
        }
        source.set.call(this, address);
      },
    });
  }
}
