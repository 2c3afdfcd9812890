/** Reports what goes wrong: errors in scripts, missing files and blocked requests. */

/** The address of the experiment's folder, from which the bridge is served too. */
const folder = new URL(".", /** @type {HTMLScriptElement} */ (document.currentScript).src).href;

/** @param {unknown} text */
function withShortAddresses(text) {
  return String(text).replaceAll(folder, "").replace(/\?condition=[^\s:)]*/g, "");
}

/** @param {any} error */
function describeError(error) {
  const places = String(error?.stack).match(/https?:\/\/[^\s)]+:\d+:\d+/g) ?? [];
  const place = places.find((each) => !each.includes("/.yoked.js"));
  return withShortAddresses(place ? `${error} (${place})` : error);
}

/**
 * @param {Tell} tell
 * @param {string[]} files Those that were uploaded.
 * @param {(error: unknown) => void} reportError
 */
function reportProblems(tell, files, reportError) {
  const known = new Set([".yoked.js", "", ...files].map((name) => name.toLowerCase()));
  /** @type {Set<string>} */
  const blocked = new Set();

  /** @param {string} address */
  function isMissing(address) {
    if (!address.startsWith(folder)) return false;
    const path = address.slice(folder.length).replace(/[?#].*/, "").replace(/\/+/g, "/");
    try {
      const name = decodeURIComponent(path).normalize().toLowerCase();
      return !known.has(name) && !known.has(`${name}index.html`);
    } catch {
      return true;
    }
  }

  /** @type {(address: string) => string} What follows its path may hold someone's answers. */
  const pathOf = (address) => withShortAddresses(address.replace(/[?#].*/, ""));

  addEventListener(
    "error",
    (event) => {
      /** @type {any} */
      const element = event.target;
      // Browsers raise this for a layout that is only late.
      if (event.message?.startsWith("ResizeObserver loop")) return;
      if (!(element instanceof Element)) {
        return reportError(event.error ?? `${event.message} (${event.filename})`);
      }
      if (element.getAttribute("src") === "") return;
      const { currentSrc, src, href } = /** @type {any} */ (element);
      const address = pathOf(String(currentSrc || src || href?.baseVal || href));
      // If it was blocked, the browser says so a moment later.
      setTimeout(() => blocked.has(address) || tell("missing_file", address.slice(0, 300)), 100);
    },
    true,
  );
  addEventListener("unhandledrejection", ({ reason }) => reportError(reason));
  addEventListener("securitypolicyviolation", ({ blockedURI, effectiveDirective }) => {
    // A survey's form is sent nowhere by design.
    if (effectiveDirective === "form-action" && blockedURI.startsWith(folder)) return;
    blocked.add(pathOf(blockedURI));
    tell("blocked_request", pathOf(blockedURI) || effectiveDirective);
  });
  addEventListener("click", ({ target }) => {
    const link = target instanceof Element && target.closest("a[target=_blank]");
    if (!link) return;
    tell("blocked_request", `A new window for ${pathOf(link.getAttribute("href") ?? "")}`);
  });
  // Many loads, as of a preloaded picture or a font, fail without an event that a page could hear.
  new PerformanceObserver((entries) => {
    for (const { name, responseStatus } of /** @type {any[]} */ (entries.getEntries())) {
      if (isMissing(name) || responseStatus >= 400) tell("missing_file", pathOf(name));
    }
  }).observe({ type: "resource", buffered: true });
}
