/**
 * The twelve plants. Each has its own outline as well as its own colour, and stands upright, so
 * that none points to a place on the ring. They grow from (0, 0), within 100 across and 120 up.
 */

import { svg } from "../../runner/dom.js";

const STEM = "#58b368";
const LEAF = "#74cf7c";

/** @type {(d: string, fill: string) => SVGElement} */
const shape = (d, fill) => svg("path", { d, fill });

/** @type {(d: string, stroke?: string, width?: number) => SVGElement} */
const line = (d, stroke = STEM, width = 4) =>
  svg("path", { d, stroke, "stroke-width": width, fill: "none" });

/** @type {(cx: number, cy: number, r: number, fill: string) => SVGElement} */
const dot = (cx, cy, r, fill) => svg("circle", { cx, cy, r, fill });

/** @type {(transform: string, ...parts: SVGElement[]) => SVGElement} */
const moved = (transform, ...parts) => svg("g", { transform }, ...parts);

/** @type {(draw: () => SVGElement[]) => SVGElement[]} */
const mirrored = (draw) => [...draw(), moved("scale(-1 1)", ...draw())];

/** @type {(x: number, y: number, degrees: number[], draw: () => SVGElement[]) => SVGElement[]} */
const fanned = (x, y, degrees, draw) =>
  degrees.map((angle) => moved(`translate(${x} ${y}) rotate(${angle})`, ...draw()));

/** @type {(count: number, offset?: number) => number[]} */
const around = (count, offset = 0) =>
  Array.from({ length: count }, (_, at) => offset + (360 * at) / count);

/** @type {(y: number, degrees: number, scale?: number) => SVGElement[]} */
const leaves = (y, degrees, scale = 1) =>
  mirrored(() => [
    moved(
      `translate(0 ${y}) rotate(${degrees}) scale(${scale})`,
      shape("M0 0C-10-10-9-26 0-36C9-26 10-10 0 0Z", LEAF),
      line("M0-2V-24", STEM, 1.5),
    ),
  ]);

const tulip = () => [
  line("M0 0V-68"),
  ...mirrored(() => [shape("M0 0C20-6 30-30 32-58C12-46 2-24 0 0Z", LEAF)]),
  shape("M0-118C14-106 18-86 0-70C-18-86-14-106 0-118Z", "#c92a3c"),
  shape("M23-112C30-84 20-64 0-64C-12-78-2-104 23-112Z", "#ee4450"),
  shape("M-23-112C-30-84-20-64 0-64C14-76 4-104-23-112Z", "#ff6468"),
];

const cactus = () => [
  line("M0-36H-18Q-31-36-31-49V-72M0-52H18Q31-52 31-65V-88", "#2c9c5a", 17),
  shape("M-15 2V-98A15 15 0 0 1 15-98V2Z", "#3cba6e"),
  line("M-6-6V-98M6-6V-98M-31-52V-72M31-68V-88", "#1f7f49", 2),
  ...[-20, -44, -68, -92].flatMap((y) => [dot(0, y, 1.7, "#e8ffe0")]),
  line("M-15-18l-5-2M15-30l5-2M-15-80l-5-2M15-92l5-3M-39-60l-5-1M39-76l5-1", "#e8ffe0", 1.6),
];

/** @type {(x: number, y: number) => SVGElement} */
const bell = (x, y) =>
  moved(
    `translate(${x} ${y})`,
    dot(0, 31, 3.5, "#f3e3ff"),
    shape("M0 0C12 0 9 18 17 28Q8 31 5 26Q0 32-5 26Q-8 31-17 28C-9 18-12 0 0 0Z", "#a57bff"),
    line("M-3 6Q-6 10-6 18", "#cfb8ff", 2),
  );

const bells = () => [
  line("M0 0V-112M0-42Q10-82 30-66M0-42Q-10-82-30-66"),
  ...leaves(0, 62, 0.8),
  ...mirrored(() => [bell(31, -66)]),
  bell(0, -118),
];

const mushroom = () => [
  shape("M-10-58C-9-36-17-16-16-3Q0 6 16-3C17-16 9-36 10-58Z", "#f7e8cf"),
  shape("M-44-56Q0-38 44-56Z", "#d8b98f"),
  shape("M-48-58C-46-116 46-116 48-58Q0-46-48-58Z", "#ff8c32"),
  dot(-27, -70, 6, "#fff3df"),
  dot(-8, -88, 7, "#fff3df"),
  dot(3, -66, 5, "#fff3df"),
  dot(19, -82, 5, "#fff3df"),
  dot(33, -67, 4.5, "#fff3df"),
];

const spiral = () => [
  ...[-8, -22, -36].flatMap((y, at) =>
    mirrored(() => [line(`M0 ${y}q${14 - 3 * at} 0 ${28 - 7 * at}-12`, "#1aa79f", 6)]),
  ),
  line(
    "M0 0V-38C0-54-30-56-30-84A30 30 0 0 1 30-84" +
      "A22 22 0 0 1-14-84A14 14 0 0 1 14-84A7 7 0 0 1 0-84",
    "#35dccf",
    8,
  ),
];

const daisy = () => [
  line("M0 0V-70"),
  ...leaves(-10, 52, 0.9),
  ...fanned(0, -81, around(10), () => [shape("M0-8C-11-20-9-38 0-38C9-38 11-20 0-8Z", "#ffffff")]),
  dot(0, -81, 12, "#f2b134"),
  dot(-3, -84, 4, "#ffd978"),
];

/** @type {(x: number, y: number) => SVGElement[]} */
const berry = (x, y) => [dot(x, y, 12, "#4a8cff"), dot(x - 4, y - 4, 3.4, "#c5dcff")];

const berries = () => [
  line("M0 0V-100M0-22L34-48M0-22L-34-48M0-52L23-82M0-52L-23-82", "#8fae7a"),
  ...berry(0, -106),
  ...berry(-24, -84),
  ...berry(24, -84),
  ...berry(-36, -50),
  ...berry(36, -50),
  ...berry(0, -62),
];

const puffball = () => [
  line("M0 0C-9-18 9-32 0-52V-76", STEM, 3.5),
  ...fanned(0, -81, around(16), () => [
    line("M0 0V-33", "#ffc4dd", 1.8),
    dot(0, -34, 4, "#ff9ec8"),
  ]),
  ...fanned(0, -81, around(8, 11), () => [dot(0, -21, 3.4, "#ffd9e9")]),
  dot(0, -81, 10, "#ff9ec8"),
];

/** @type {(degrees: number, height: number) => SVGElement} */
const reed = (degrees, height) =>
  moved(
    `rotate(${degrees})`,
    line(`M0 0V${-height}`, "#b9c46a", 3),
    line(`M0 ${12 - height}v28`, "#b9773f", 14),
    line(`M-3 ${13 - height}v14`, "#dba46c", 2.5),
  );

const reeds = () => [
  ...mirrored(() => [shape("M2 0Q20-40 46-44Q22-30 9 0Z", "#9fb35a"), reed(17, 102)]),
  reed(0, 120),
];

const flytrap = () => [
  line("M0 0V-52", STEM, 6),
  ...leaves(0, 68),
  ...mirrored(() => [
    moved(
      "translate(0 -48) rotate(22)",
      shape("M2-12l-8-5 8-5-10-6 10-5-10-6 10-5-9-6 9-5-7-7 8-3Z", "#f6ffe0"),
      shape("M0 0C36-6 36-60 0-68Z", "#b4e62e"),
      shape("M0-8C15-14 15-54 0-61Z", "#e8607a"),
    ),
  ]),
];

const lantern = () => [
  line("M0 0V-44"),
  ...leaves(-6, 58, 0.75),
  shape("M0-120C10-100 36-92 36-70S16-42 0-38C-16-42-36-48-36-70S-10-100 0-120Z", "#ffd92e"),
  shape("M0-120C6-98 17-88 17-70S8-44 0-38C-8-44-17-52-17-70S-6-98 0-120Z", "#fff08a"),
  line("M0-114V-40", "#e8b412", 2),
  shape("M-14-45L0-33L14-45L4-43L0-49L-4-43Z", STEM),
];

const fan = () => [
  shape("M-5-52H5L9 2H-9Z", "#a98b8f"),
  line("M-6-12H6M-5-25H5M-4-38H4", "#7d6169", 2),
  ...fanned(0, -50, [-75, -45, -15, 15, 45, 75], () => [
    shape("M0 0L-10-36L0-50L10-36Z", "#b82cb0"),
  ]),
  ...fanned(0, -50, [-60, -30, 0, 30, 60], () => [shape("M0 0L-8-40L0-58L8-40Z", "#f055e0")]),
  dot(0, -50, 7, "#ffc2f6"),
];

/** In the order of the texts `plant_0` to `plant_11`. */
export const PLANTS = [
  tulip,
  cactus,
  bells,
  mushroom,
  spiral,
  daisy,
  berries,
  puffball,
  reeds,
  flytrap,
  lantern,
  fan,
];

/** For the instructions, so that none of the twelve is seen before its turn. */
export const seedling = () => [line("M0 0V-46", STEM, 5), ...leaves(-42, 48, 1.5)];
