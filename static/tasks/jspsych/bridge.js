/**
 * Runs first in each page of an uploaded experiment. It passes jsPsych's trials to the page around
 * the frame, offers `window.yoked`, reports what goes wrong, and stands in for what a page with no
 * origin lacks. It guards nothing: the sandbox does that.
 */
(() => {
  "use strict";

  /** @type {any} */
  const global = window;
  /** @type {{files: string[], readsPixels: boolean}} The server puts this before the script. */
  const { files, readsPixels } = global.yoked;
  const folder = new URL(".", /** @type {HTMLScriptElement} */ (document.currentScript).src).href;
  const serialise = JSON.stringify;
  /** How long the experiment's own `on_finish` may take, as when it also saves somewhere else. */
  const OWN_ENDING_MS = 10_000;
  /** Time for it to go on to another page or timeline. */
  const NEXT_PART_MS = 300;
  const END_MESSAGE_MS = 3000;

  // What is sent through a port arrives even if this page is gone a moment later.
  const { port1: line, port2: theirs } = new MessageChannel();
  const page = location.pathname + location.search;
  if (parent !== window) parent.postMessage({ yoked: "hello", text: page }, "*", [theirs]);
  /** @type {(kind: string, text?: string) => void} */
  const tell = (kind, text) => line.postMessage({ kind, text });
  /** @type {(text: unknown) => string} */
  const short = (text) => String(text).replaceAll(folder, "").replace(/\?condition=[^\s:)]*/g, "");

  // The API

  /** @returns {Record<string, any>} */
  function variables() {
    try {
      return { ...JSON.parse(window.name) };
    } catch {
      return Object.fromEntries(new URLSearchParams(location.search));
    }
  }

  const { yoked_page: { withdrawLabel, pointsColumn } = {}, ...told } = variables();
  let finished = false;

  function finish() {
    if (finished) return;
    finished = true;
    sendEverything();
    tell("finish");
  }

  global.yoked = Object.freeze({
    ...told,
    /** @param {unknown} data */
    record(data) {
      if (Object(data) !== data || Array.isArray(data)) {
        throw new TypeError("yoked.record takes an object, such as {response: 'f', rt: 512}.");
      }
      tell("trial", asJson(data));
    },
    finish,
    attach,
  });

  /**
   * As `JSON.stringify`, but it fails on nothing, and empties no collection.
   *
   * @param {unknown} data
   */
  function asJson(data) {
    /** @type {{given: unknown, made: unknown}[]} */
    const above = [];
    return serialise(data, function (_, given) {
      if (typeof given === "bigint" || typeof given === "function") return String(given);
      if (given === Infinity || given === -Infinity) return String(given);
      if (given instanceof Error || given instanceof RegExp) return String(given);
      if (Object(given) !== given) return given;
      while (above.length && above[above.length - 1].made !== this) above.pop();
      if (above.some((each) => each.given === given)) return "(circular)";
      if (given instanceof Element) return given.outerHTML;
      const isList = given instanceof Set || (ArrayBuffer.isView(given) && "length" in given);
      const listed = isList ? Array.from(/** @type {any} */ (given)) : given;
      const made = given instanceof Map ? Object.fromEntries(given) : listed;
      above.push({ given, made });
      return made;
    });
  }

  // jsPsych

  /** @type {Map<any, boolean>} Each instance, and whether its timeline is running. */
  const attached = new Map();
  /** @type {Map<object, string>} Each row of jsPsych's data, as it was sent. */
  const sent = new Map();
  let leftAtMs = -Infinity;

  /**
   * From jsPsych's own data, so that rows which no trial's end announced are kept too.
   *
   * @param {any} jsPsych
   */
  function sendNewRows(jsPsych) {
    const rows = jsPsych.data.get().values();
    let first = rows.length;
    while (first && !sent.has(rows[first - 1])) first -= 1;
    for (const row of rows.slice(first)) {
      sent.set(row, asJson(row));
      tell("trial", sent.get(row));
    }
  }

  /** Wherever the page may be taken away next. */
  function sendEverything() {
    attached.forEach((_, jsPsych) => sendNewRows(jsPsych));
    sendLateChanges();
  }

  /** @param {unknown} value */
  function pointsIn(value) {
    const points = typeof value === "object" ? NaN : Number(value);
    return Number.isFinite(points) ? Math.round(points) : 0;
  }

  /** A stored trial never changes, so what was added to one afterwards goes in a last row. */
  function sendLateChanges() {
    const last = JSON.parse([...sent.values()].pop() ?? "{}");
    /** @type {Record<string, Record<string, unknown>>} */
    const changes = {};
    let gained = 0;
    const hasPoints = [...sent.values()].some((each) => pointsIn(JSON.parse(each)[pointsColumn]));
    [...sent].forEach(([row, before], place) => {
      if (asJson(row) === before) return;
      const old = JSON.parse(before);
      for (const [name, value] of Object.entries(JSON.parse(asJson(row)))) {
        if (serialise(value) !== serialise(old[name])) (changes[name] ??= {})[place] = value;
      }
      gained += pointsIn(Reflect.get(row, pointsColumn)) - pointsIn(old[pointsColumn]);
      sent.set(row, asJson(row));
    });
    /** @type {Record<string, unknown>} */
    const row = {};
    for (const [name, byPlace] of Object.entries(changes)) {
      const values = new Set([...sent.keys()].map((/** @type {any} */ each) => asJson(each[name])));
      // `addProperties` gives every row one value, which the later rows may have carried already.
      if (values.size > 1) row[`${name}_by_trial`] = byPlace;
      else if (!values.has(serialise(last[name]))) row[name] = Object.values(byPlace)[0];
    }
    if (!Object.keys(row).length) return;
    const names = Object.keys(row).join(", ");
    tell("unfit_data", `Set after their trials had ended, and so kept in a last row: ${names}.`);
    // One value for every row is a total, and counts once. It cannot add to trials' own points.
    if (pointsColumn in row) gained = hasPoints ? 0 : pointsIn(row[pointsColumn]);
    const isDue = pointsColumn in row || `${pointsColumn}_by_trial` in row;
    const points = pointsColumn && isDue ? { [pointsColumn]: gained } : {};
    tell("trial", serialise({ trial_type: "late-changes", changes: row, ...points }));
  }

  /** @param {any} jsPsych What `initJsPsych` returned. */
  function attach(jsPsych) {
    if (attached.has(jsPsych)) return jsPsych;
    attached.set(jsPsych, false);
    const options = jsPsych.getInitSettings();
    const own = { ...options };
    const run = jsPsych.run;
    /** @type {(trial: any) => boolean} */
    let isLast = () => false;

    options.on_trial_start = (/** @type {any} */ trial) => {
      own.on_trial_start?.(trial);
      if (!isLast(trial)) return;
      tell(isEndless(trial) ? "idle" : "last");
      if (isEndless(trial)) setTimeout(sendEverything);
    };
    options.on_data_update = (/** @type {any} */ data) => {
      own.on_data_update?.(data);
      sendNewRows(jsPsych);
    };
    options.on_finish = (/** @type {any} */ data) => {
      tell("idle");
      attached.set(jsPsych, false);
      const ending = new Promise((resolve) => resolve(own.on_finish?.(data)));
      const patience = new Promise((resolve) => setTimeout(resolve, OWN_ENDING_MS));
      // A timer may lead to a further page, which must not be cut off. The participant goes on.
      const hasTimer = /\bsetTimeout\(/.test(own.on_finish) && !/\bPromise\b/.test(own.on_finish);
      const over = Promise.race([ending, patience]).catch(reportError);
      over.then(() => (hasTimer ? sendEverything() : finishSoon(jsPsych)));
      return ending.catch(() => {});
    };
    jsPsych.run = async (/** @type {any[]} */ timeline) => {
      attached.set(jsPsych, true);
      isLast = markLastTrial(timeline);
      tell("began");
      try {
        await run.call(jsPsych, timeline);
      } catch (error) {
        sendEverything();
        tell("crash", describe(error));
        throw error;
      }
    };
    return jsPsych;
  }

  /** @param {any} jsPsych */
  function finishSoon(jsPsych) {
    const message = jsPsych.endMessage ?? jsPsych.timeline?.end_message;
    // Whoever is asked whether to leave may stay, so a wish to leave does not last.
    const isLeaving = () => performance.now() - leftAtMs < OWN_ENDING_MS;
    const isOver = () => !isLeaving() && ![...attached.values()].includes(true);
    setTimeout(() => isOver() && finish(), message ? END_MESSAGE_MS : NEXT_PART_MS);
  }

  /**
   * jsPsych copies a trial before it runs it, so only a mark can tell which one that was.
   *
   * @param {any[]} timeline
   * @returns {(trial: any) => boolean}
   */
  function markLastTrial(timeline) {
    /** @type {(node: any) => any[]} */
    const inside = (node) => (Array.isArray(node) ? node : node?.timeline) ?? [];
    /** @type {(node: any) => any[]} */
    const leaves = (node) => (inside(node).length ? inside(node).flatMap(leaves) : [node]);
    /** @type {(node: any) => any} Nothing if the end of the timeline may come round again. */
    const lastOf = (node) => {
      if (node?.loop_function || node?.timeline_variables || node?.repetitions > 1) return null;
      return inside(node).length ? lastOf(inside(node)[inside(node).length - 1]) : node;
    };
    const last = lastOf(timeline);
    if (leaves(timeline).filter((each) => each === last).length !== 1) return () => false;
    Reflect.set(Object(last), "yoked_last", true);
    return (trial) => trial.yoked_last === true && lastOf(timeline) === last;
  }

  /** @param {any} trial */
  function isEndless({ choices, trial_duration, trial_ends_after_audio, trial_ends_after_video }) {
    const takesNoAnswer = choices === "NO_KEYS" || choices?.length === 0;
    return takesNoAnswer && !(trial_duration || trial_ends_after_audio || trial_ends_after_video);
  }

  /** @type {any} */
  let library;
  // jsPsych's script sets this, and on its next line takes `initJsPsych` from it.
  Object.defineProperty(window, "jsPsychModule", {
    configurable: true,
    get: () => library,
    set(given) {
      const init = given?.initJsPsych;
      if (init) given.initJsPsych = (/** @type {any} */ options) => attach(init(options));
      library = given;
    },
  });

  new MutationObserver(() => {
    if (attached.size) return;
    const mend = "window.yoked?.attach(jsPsych);";
    tell("crash", `No trial would be saved. In jsPsych 7 or 8, add after initJsPsych: ${mend}`);
  }).observe(document.documentElement, { attributeFilter: ["jspsych"] });

  addEventListener("beforeunload", () => {
    leftAtMs = performance.now();
    // A trial's own `on_finish` may be what is leaving, and may not have returned yet.
    queueMicrotask(sendEverything);
  });

  // What goes wrong

  /** @param {any} error */
  function describe(error) {
    const places = String(error?.stack).match(/https?:\/\/[^\s)]+:\d+:\d+/g) ?? [];
    const place = places.find((each) => !each.includes("/.yoked.js"));
    return short(place ? `${error} (${place})` : error);
  }

  /** @param {unknown} error */
  function reportError(error) {
    attached.forEach((_, jsPsych) => sendNewRows(jsPsych));
    tell("script_error", describe(error));
  }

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
  const bare = (address) => short(address.replace(/[?#].*/, ""));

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
      const address = bare(String(currentSrc || src || href?.baseVal || href));
      // If it was blocked, the browser says so a moment later.
      setTimeout(() => blocked.has(address) || tell("missing_file", address.slice(0, 300)), 100);
    },
    true,
  );
  addEventListener("unhandledrejection", ({ reason }) => reportError(reason));
  addEventListener("securitypolicyviolation", ({ blockedURI, effectiveDirective }) => {
    // A survey's form is sent nowhere by design.
    if (effectiveDirective === "form-action" && blockedURI.startsWith(folder)) return;
    blocked.add(bare(blockedURI));
    tell("blocked_request", bare(blockedURI) || effectiveDirective);
  });
  addEventListener("click", ({ target }) => {
    const link = target instanceof Element && target.closest("a[target=_blank]");
    if (link) tell("blocked_request", `A new window for ${bare(link.getAttribute("href") ?? "")}`);
  });
  // Many loads, as of a preloaded picture or a font, fail without an event that a page could hear.
  new PerformanceObserver((entries) => {
    for (const { name, responseStatus } of /** @type {any[]} */ (entries.getEntries())) {
      if (isMissing(name) || responseStatus >= 400) tell("missing_file", bare(name));
    }
  }).observe({ type: "resource", buffered: true });

  // What a page with no origin lacks. These last as long as the page, and are its own.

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

  // Its own files count as another site's. Unless they are asked for as such, a script's errors
  // have no words and a picture's pixels cannot be read. But a picture that was preloaded in that
  // way is loaded again for plain markup, so that is done only where pixels are wanted.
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

  // The keyboard, and the way to withdraw

  /** @type {any} */
  let focused;
  addEventListener("focusin", ({ target }) => (focused = target));
  addEventListener("blur", () => setTimeout(() => document.hasFocus() || tell("blur")));
  addEventListener("focus", () => {
    tell("focus");
    if (document.activeElement === document.body) focused?.focus?.({ preventScroll: true });
  });

  /** Full screen hides the page around the frame. That page still asks whether they mean it. */
  const corner = document.createElement("yoked-withdraw");
  const withdraw = Object.assign(document.createElement("button"), { tabIndex: -1 });
  withdraw.textContent = withdrawLabel ?? "";
  withdraw.style.cssText =
    "position:fixed;top:4px;right:4px;z-index:2147483647;padding:4px 10px;border:0;" +
    "border-radius:12px;background:#eee;color:#444;font:13px system-ui,sans-serif;cursor:pointer";
  corner.attachShadow({ mode: "open" }).append(withdraw);
  for (const type of ["pointerdown", "mousedown", "click"]) {
    withdraw.addEventListener(type, (event) => {
      event.preventDefault();
      event.stopPropagation();
      if (type === "click") tell("withdraw");
    });
  }
  document.addEventListener("fullscreenchange", () => {
    if (document.fullscreenElement && withdrawLabel) document.fullscreenElement.append(corner);
    else corner.remove();
  });
})();
