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
const POINTS_IN_ALL = 24;
const FEWEST_TRIALS_PER_POINT = 12;
const PLOT = { left: 76, right: 618, top: 28, bottom: 232 };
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
        return result.replaceChildren(...compare(texts, pairs, curves));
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
 * One line for each unbroken run of trials within a phase. Its points average equal shares of the
 * run, so that none rests on a small remainder.
 *
 * @param {Pair[]} pairs
 * @param {number[]} phaseEnds
 */
function smooth(pairs, phaseEnds) {
  /** @type {Pair[][]} */
  const runs = [];
  pairs.forEach((pair, at) => {
    if (pair.index - 1 !== pairs[at - 1]?.index || phaseEnds.includes(pair.index)) runs.push([]);
    runs[runs.length - 1].push(pair);
  });
  const size = Math.max(FEWEST_TRIALS_PER_POINT, pairs.length / POINTS_IN_ALL);
  return runs.map((run) => {
    const length = Math.floor(run.length / size) || 1;
    const edge = (/** @type {number} */ at) => Math.round((at * run.length) / length);
    return Array.from({ length }, (_, at) => average(run.slice(edge(at), edge(at + 1))));
  });
}

/**
 * @param {Texts} texts
 * @param {Pair[]} pairs
 * @param {TwinCurves} curves
 */
function compare(texts, pairs, { phase_ends, phase_names }) {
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
  const trials = pairs[pairs.length - 1].index + 1;
  const phaseEnds = phase_ends.filter((_, phase) => (phase_ends[phase - 1] ?? 0) < trials);
  const names = phaseEnds.map((_, phase) => {
    const key = `phase_${phase_names[phase]}`;
    return texts.has(key) && html("li", { value: phase + 1 }, texts.plain(key));
  });
  return [
    key,
    chart(texts, smooth(pairs, phaseEnds), phaseEnds),
    html("ol", { class: "phases aside" }, ...names),
    html("p", {}, verdict),
    html("p", { class: "aside" }, texts.plain("twin_caveat")),
  ];
}

/**
 * @param {Texts} texts
 * @param {Pair[][]} runs
 * @param {number[]} phaseEnds
 */
function chart(texts, runs, phaseEnds) {
  const trials = phaseEnds[phaseEnds.length - 1];
  const { left, right, top, bottom } = PLOT;
  const x = (/** @type {number} */ index) => left + ((right - left) * index) / trials;
  const y = (/** @type {number} */ accuracy) => bottom - (bottom - top) * accuracy;
  /** @type {(series: "person" | "twin", look: string) => SVGElement[]} */
  const lines = (series, look) =>
    runs.map((run) => {
      const corners = run.map((point) => [x(point.index + 0.5), y(point[series])]);
      const [[cx, cy]] = corners;
      if (run.length === 1) return svg("circle", { class: look, cx, cy, r: 4 });
      return svg("polyline", { class: look, points: corners.join(" ") });
    });
  const phases = phaseEnds.flatMap((end, phase) => {
    const [from, to] = [x(phaseEnds[phase - 1] ?? 0), x(end)];
    const band = { x: from, y: top, width: to - from, height: bottom - top };
    return [
      phase % 2 === 1 && svg("rect", band),
      svg("text", { x: (from + to) / 2, y: top - 8 }, texts.number(phase + 1)),
    ];
  });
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
    ...phases,
    ...levels,
    ...counts,
    svg("text", { x: (left + right) / 2, y: bottom + 42 }, texts.plain("twin_axis_trials")),
    svg("text", { transform: sideways }, texts.plain("twin_axis_accuracy")),
    ...lines("twin", "network"),
    ...lines("person", "person"),
  );
}
