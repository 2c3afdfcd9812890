/** Shows the panels that the server describes, and keeps them current without redrawing them. */

import { keepJournalWidth } from "./journal-width.js";

/**
 * @typedef {{datasets?: Record<string, object[]>, layouts?: Layout[]}} Spec
 * @typedef {{width: number, changes: [(string | number)[], unknown][]}} Layout
 * @typedef {{html: string, specs: Record<string, Spec>}} Panels
 * @typedef {{insert(rows: object[]): Changes,
 *   remove(rows: object[] | (() => true)): Changes}} Changes
 * @typedef {{changeset(): Changes, change(name: string, changes: Changes): View, resize(): View,
 *   runAsync(): Promise<View>, finalize(): void}} View
 * @typedef {(frame: Element, spec: Spec, options: object) => Promise<{view: View}>} Embed
 * @typedef {{spec: Spec, room?: number, view?: View, shape?: string,
 *   rows?: string, tooWide?: Map<string, number>, held?: Record<string, Held>}} Chart
 * @typedef {Map<string, object>} Held The rows that a view has of one dataset, by content.
 */

// Vega's defaults compile code and inject styles, which the content security policy forbids.
const EMBED_OPTIONS = {
  mode: "vega-lite",
  renderer: "svg",
  ast: true,
  actions: false,
  defaultStyle: false,
  tooltip: { disableDefaultStyle: true },
};

// The server only estimates a layout's width, so one that seems a little too wide is still tried.
const DOUBT_PX = 12;

const VEGA_URL = "/static/vega.js";
const vegaLoaded = import(VEGA_URL);

/** @type {Map<Element, Chart>} */
const charts = new Map();
/** @type {Set<Element>} Frames whose picture is behind their spec. */
const outdated = new Set();
/** @type {WeakMap<Element, string>} What the server last sent for each panel. */
const markupOf = new WeakMap();
/** @type {Promise<void> | null} */
let drawing = null;

// Drawing changes what is observed, and so must wait until the observer has returned.
const resizing = new ResizeObserver(() =>
  setTimeout(() => {
    for (const [frame, chart] of charts) if (roomFor(frame) !== chart.room) outdated.add(frame);
    drawing ??= drawOutdated();
  }),
);

document.addEventListener("toggle", () => void (drawing ??= drawOutdated()), { capture: true });

// A printout is whole. The browser lays it out after promises, but before timers.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll(".result-panel details:not([open])");
  /** @param {boolean} open */
  const set = (open) => closed.forEach((fold) => fold.toggleAttribute("open", open));
  set(true);
  [...outdated].forEach(bringUpToDate);
  addEventListener("afterprint", () => set(false), { once: true });
});

/**
 * Makes `container` show `panels`. Call it again whenever the data change.
 * @param {Element} container
 * @param {Panels} panels
 * @returns {Promise<void>} Settles when every figure that is not folded is drawn.
 */
export function showPanels(container, { html, specs }) {
  keepJournalWidth(() => placeSections(container, html));
  resizing.observe(container);
  for (const [frame, chart] of charts) {
    if (frame.isConnected) continue;
    chart.view?.finalize();
    charts.delete(frame);
    outdated.delete(frame);
  }
  for (const [name, frame] of framesIn(container)) {
    const spec = specs[name];
    if (!spec) continue;
    charts.set(frame, Object.assign(charts.get(frame) ?? {}, { spec }));
    outdated.add(frame);
  }
  drawing ??= drawOutdated();
  return drawing;
}

/**
 * Leaves unchanged panels alone, so that focus and selections survive, and keeps drawn charts.
 * @param {Element} container
 * @param {string} html
 */
function placeSections(container, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const frames = framesIn(container);
  const shown = new Map([...container.children].map((section) => [markupOf.get(section), section]));
  const sections = [...template.content.children].map((section) => {
    const unchanged = shown.get(section.outerHTML);
    if (unchanged) return unchanged;
    markupOf.set(section, section.outerHTML);
    for (const [name, empty] of framesIn(section)) empty.replaceWith(frames.get(name) ?? empty);
    const opened = container.querySelectorAll(`#${CSS.escape(section.id)} details[open]`);
    const names = [...opened].map(foldName);
    for (const fold of section.querySelectorAll("details")) fold.open = names.includes(foldName(fold));
    return section;
  });
  const focusedFold = document.activeElement?.closest("summary")?.parentElement?.id;
  for (const child of [...container.children]) if (!sections.includes(child)) child.remove();
  sections.forEach((section, index) => {
    const occupant = container.children[index] ?? null;
    if (occupant !== section) container.insertBefore(section, occupant);
  });
  if (focusedFold) {
    document.getElementById(focusedFold)?.querySelector("summary")?.focus({ preventScroll: true });
  }
}

/** @param {Element} fold */
function foldName(fold) {
  return fold.id || fold.firstElementChild?.textContent;
}

/** @param {Element} parent */
function framesIn(parent) {
  const frames = [...parent.querySelectorAll("[data-figure]")];
  return new Map(frames.map((frame) => [frame.getAttribute("data-figure") ?? "", frame]));
}

async function drawOutdated() {
  await vegaLoaded;
  for (let frame = nextToDraw(); frame; frame = nextToDraw()) {
    await bringUpToDate(frame);
    // Lets the browser paint and answer input between figures.
    await new Promise((resolve) => setTimeout(resolve));
  }
  drawing = null;
}

/** @param {Element} frame */
async function bringUpToDate(frame) {
  outdated.delete(frame);
  const chart = charts.get(frame);
  if (!chart) return;
  try {
    await drawToFit(frame, chart);
  } catch (error) {
    chart.shape = undefined;
    frame.textContent = "This figure could not be drawn.";
    reportError(error);
  }
}

/** Figures in view come first, and folded ones wait until they are opened. */
function nextToDraw() {
  const frames = [...outdated].filter((frame) => !frame.closest("details:not([open])"));
  const inView = frames.find((frame) => {
    const { top, bottom } = frame.getBoundingClientRect();
    return bottom > 0 && top < window.innerHeight;
  });
  return inView ?? frames[0];
}

/** @param {Element} frame */
function roomFor(frame) {
  return frame.closest(".result-parts")?.clientWidth ?? 0;
}

/**
 * In the widest layout that there is room for. If there is none, the frame scrolls.
 * @param {Element} frame
 * @param {Chart} chart
 */
async function drawToFit(frame, chart) {
  const room = (chart.room = roomFor(frame));
  const tooWide = (chart.tooWide ??= new Map());
  const { layouts = [], ...spec } = chart.spec;
  for (const layout of layouts) {
    const key = JSON.stringify(layout);
    const least = tooWide.get(key) ?? layout.width - DOUBT_PX;
    if (least > room && layout !== layouts.at(-1)) continue;
    await draw(frame, chart, changed(spec, layout));
    const width = Number(frame.querySelector("svg")?.getAttribute("width"));
    if (width <= room) break;
    tooWide.set(key, width);
  }
  if (frame.scrollWidth > frame.clientWidth) frame.setAttribute("tabindex", "0");
  else frame.removeAttribute("tabindex");
  frame.setAttribute("data-drawn", "");
}

/**
 * @param {Spec} spec
 * @param {Layout} layout
 * @returns {Spec}
 */
function changed({ datasets, ...rest }, { changes }) {
  /** @type {any} */
  const holder = { spec: structuredClone(rest) };
  for (const [path, value] of changes) {
    const steps = ["spec", ...path];
    const last = steps.pop() ?? "";
    steps.reduce((part, step) => part[step], holder)[last] = value;
  }
  return { ...holder.spec, datasets };
}

/**
 * @param {Element} frame
 * @param {Chart} chart
 * @param {Spec} spec
 */
async function draw(frame, chart, spec) {
  const { datasets = {}, ...rest } = spec;
  const shape = JSON.stringify([rest, Object.keys(datasets)]);
  const rows = JSON.stringify(datasets);
  if (!chart.view || shape !== chart.shape) {
    chart.view?.finalize();
    const { vegaEmbed } = /** @type {{vegaEmbed: Embed}} */ (/** @type {unknown} */ (window));
    // The frame speaks for the picture, whose parts mean nothing to a screen reader.
    const picture = document.createElement("div");
    picture.setAttribute("aria-hidden", "true");
    chart.view = (await vegaEmbed(picture, spec, EMBED_OPTIONS)).view;
    chart.held = {};
    frame.replaceChildren(picture);
  } else if (rows !== chart.rows) {
    const held = (chart.held ??= {});
    for (const [name, values] of Object.entries(datasets)) {
      held[name] = swapRows(chart.view, name, values, held[name]);
    }
    await chart.view.resize().runAsync();
  }
  Object.assign(chart, { shape, rows });
}

/**
 * Swaps only the rows that differ, so that a new trial redraws a few marks and not a thousand.
 * @param {View} view
 * @param {string} name
 * @param {object[]} values
 * @param {Held} [before] Unknown after embedding, which may have copied the rows.
 * @returns {Held}
 */
function swapRows(view, name, values, before) {
  /** @type {Held} */
  const after = new Map();
  const added = [];
  for (const row of values) {
    let content = JSON.stringify(row);
    while (after.has(content)) content += "+";
    const kept = before?.get(content);
    after.set(content, kept ?? row);
    if (!kept) added.push(row);
  }
  const gone = before && [...before].filter(([key]) => !after.has(key)).map(([, row]) => row);
  view.change(name, view.changeset().remove(gone ?? (() => true)).insert(added));
  return after;
}
