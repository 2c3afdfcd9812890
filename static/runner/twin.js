/** "Meet your twin": a finisher's learning curve beside their twin's, in plain words. */

import { sleep } from "./clock.js";
import { button, html, svg } from "./dom.js";
import { choose } from "./input.js";
import { actions, spinner } from "./screens.js";

/** @import { Page } from "./main.js" */
/** @import { TwinCurves } from "./messages.js" */
/** @import { Texts } from "./texts.js" */

const POLL_MS = 1000;
const POLLS = 30;
const POINTS_PER_PHASE = 10;
const FEWEST_TRIALS_PER_POINT = 2;
const PLOT = { left: 64, right: 624, top: 12, bottom: 232 };
/** @type {Intl.NumberFormatOptions} */
const PERCENT = { style: "percent" };

/** @typedef {{index: number, person: number, twin: number}} Pair */

/**
 * Resolves when they go back.
 *
 * @param {Page} page
 * @param {string} token
 * @param {HTMLElement | null} wayBack
 */
export async function meetTwin({ api, shell }, token, wayBack) {
  const { texts } = shell;
  const waiting = html("p", {}, texts.plain("twin_waiting"));
  const result = html("div", { class: "twin", "aria-live": "polite" }, spinner(), waiting);
  const back = button(texts.plain("back"), "secondary");
  shell.show("twin", texts.page("twin_page"), result, wayBack, actions(back));

  const fill = async () => {
    for (let poll = 0; poll < POLLS && result.isConnected; poll++) {
      /** @type {TwinCurves | null} */
      const curves = await api.request("/api/session/twin", { token }).catch(() => null);
      const pairs = curves?.ready ? pairUp(curves) : [];
      if (curves && pairs.length) {
        return result.replaceChildren(...compare(texts, pairs, curves.phase_ends));
      }
      await sleep(POLL_MS);
    }
    result.replaceChildren(html("p", {}, texts.plain("twin_unavailable")));
  };
  fill();
  await choose([{ value: null, button: back }]);
}

/**
 * Only trials that both answered, so that the comparison is fair.
 *
 * @param {TwinCurves} curves
 * @returns {Pair[]}
 */
function pairUp(curves) {
  return curves.person.flatMap((person, index) => {
    const twin = curves.twin[index] ?? null;
    return person === null || twin === null ? [] : [{ index, person, twin }];
  });
}

/**
 * @param {Pair[]} pairs
 * @returns {Pair}
 */
function average(pairs) {
  /** @type {(name: keyof Pair) => number} */
  const mean = (name) => pairs.reduce((sum, pair) => sum + pair[name], 0) / pairs.length;
  return { index: mean("index"), person: mean("person"), twin: mean("twin") };
}

/**
 * Averages of neighbouring trials, never across the end of a phase.
 *
 * @param {Pair[]} pairs
 * @param {number[]} phaseEnds
 */
function smooth(pairs, phaseEnds) {
  return phaseEnds.flatMap((end, phase) => {
    const inside = pairs.filter(({ index }) => index >= (phaseEnds[phase - 1] ?? 0) && index < end);
    const size = Math.max(FEWEST_TRIALS_PER_POINT, Math.ceil(inside.length / POINTS_PER_PHASE));
    const length = Math.ceil(inside.length / size);
    return Array.from({ length }, (_, at) => average(inside.slice(at * size, (at + 1) * size)));
  });
}

/**
 * @param {Texts} texts
 * @param {Pair[]} pairs
 * @param {number[]} phaseEnds
 */
function compare(texts, pairs, phaseEnds) {
  const overall = average(pairs);
  const person = texts.number(overall.person, PERCENT);
  const twin = texts.number(overall.twin, PERCENT);
  const ahead = overall.person > overall.twin ? "twin_you_ahead" : "twin_twin_ahead";
  const verdict = texts.plain(person === twin ? "twin_level" : ahead, { person, twin });
  const key = html(
    "p",
    { class: "key" },
    html("span", { class: "person" }, texts.plain("twin_you")),
    html("span", { class: "network" }, texts.plain("twin_twin")),
  );
  return [
    key,
    chart(texts, smooth(pairs, phaseEnds), pairs[pairs.length - 1].index + 1),
    html("p", {}, verdict),
    html("p", { class: "aside" }, texts.plain("twin_caveat")),
  ];
}

/**
 * @param {Texts} texts
 * @param {Pair[]} points
 * @param {number} trials
 */
function chart(texts, points, trials) {
  const { left, right, top, bottom } = PLOT;
  const x = (/** @type {number} */ index) => left + ((right - left) * index) / trials;
  const y = (/** @type {number} */ accuracy) => bottom - (bottom - top) * accuracy;
  /** @type {(series: "person" | "twin", look: string) => SVGElement} */
  const line = (series, look) => {
    const corners = points.map((point) => `${x(point.index + 0.5)},${y(point[series])}`);
    return svg("polyline", { class: look, points: corners.join(" ") });
  };
  const levels = [0, 0.25, 0.5, 0.75, 1].flatMap((level) => [
    svg("line", { x1: left, x2: right, y1: y(level), y2: y(level) }),
    svg("text", { x: left - 8, y: y(level) + 4, class: "end" }, texts.number(level, PERCENT)),
  ]);
  const counts = [0, Math.round(trials / 2), trials].map((count) =>
    svg("text", { x: x(count), y: bottom + 20 }, texts.number(count)),
  );
  const sideways = `translate(12 ${(top + bottom) / 2}) rotate(-90)`;
  return svg(
    "svg",
    { viewBox: "0 0 640 280", role: "img", "aria-label": texts.plain("twin_chart") },
    ...levels,
    ...counts,
    svg("text", { x: (left + right) / 2, y: bottom + 42 }, texts.plain("twin_axis_trials")),
    svg("text", { transform: sideways }, texts.plain("twin_axis_accuracy")),
    line("twin", "network"),
    line("person", "person"),
  );
}
