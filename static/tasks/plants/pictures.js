/**
 * The plants, of which the paper's design uses the first twelve. Each has its own outline as well as its own colour, and stands upright, so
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

const pine = () => [
  shape("M-6 2V-26H6V2Z", "#8a5a3c"),
  ...[0, 1, 2].map((at) =>
    shape(`M${-44 + 11 * at} ${-22 - 27 * at}L0 ${-68 - 26 * at}L${44 - 11 * at} ${-22 - 27 * at}Z`, at % 2 ? "#23895a" : "#1b744c"),
  ),
];

const wheat = () => [
  line("M0 0V-104", "#c9a23f", 3.5),
  ...[-44, -60, -76, -92].flatMap((y) =>
    fanned(0, y, [-36, 36], () => [shape("M0 0C-8-8-6-20 0-26C6-20 8-8 0 0Z", "#eec75a"), line("M0-25V-38", "#f7e3a1", 1.4)]),
  ),
  shape("M0-98C-7-104-5-114 0-120C5-114 7-104 0-98Z", "#eec75a"),
];

/** @type {(x: number, y: number) => SVGElement[]} */
const starFlower = (x, y) => [
  ...fanned(x, y, around(5), () => [shape("M-7-6L0-23L7-6L0 0Z", "#7fd4ff")]),
  dot(x, y, 4, "#ffffff"),
];

const starFlowers = () => [
  line("M0 0V-90M0-16Q4-40 26-52M0-16Q-4-40-26-52"),
  ...starFlower(0, -96),
  ...starFlower(-26, -54),
  ...starFlower(26, -54),
];

const antlers = () =>
  mirrored(() => [
    line("M0 0V-28Q0-44 18-54V-112M18-62Q42-66 42-96M18-84Q6-90 6-104", "#ff8a73", 8),
    line("M4-36Q30-30 42-48", "#ff8a73", 7),
  ]);

const moonFlower = () => [
  line("M0 0V-56"),
  ...leaves(-14, 70, 0.7),
  shape("M-26-116A38 38 0 1 0 26-116A27 27 0 1 1-26-116Z", "#cfd6e4"),
  dot(0, -106, 6, "#ffffff"),
];

const palm = () => [
  line("M0 0V-88", "#a9825a", 9),
  line("M-4-16H4M-4-34H4M-4-52H4M-4-70H4", "#7d5c3b", 2),
  ...mirrored(() => [
    shape("M0-88C18-104 42-92 48-66C34-82 18-88 0-88Z", "#8f9e2c"),
    shape("M0-88C8-116 34-120 48-104C30-106 14-102 0-88Z", "#a9b83a"),
  ]),
];

/** @type {(x: number, y: number) => SVGElement} */
const heart = (x, y) =>
  moved(`translate(${x} ${y})`, shape("M0 26C-24 8-12-8 0 3C12-8 24 8 0 26Z", "#d81e5b"));

const hearts = () => [
  line("M0 0V-112M-34-84Q0-140 34-84M-22-46Q0-76 22-46", "#6f9f6a", 3.5),
  ...mirrored(() => [heart(34, -86), heart(22, -48)]),
];

const clover = () => [
  line("M0 0V-78", "#6fc9a2"),
  ...fanned(0, -80, around(4, 45), () => [
    shape("M0 0C-30-22-14-48 0-33C14-48 30-22 0 0Z", "#9df0c8"),
    line("M0-4V-26", "#5bbd94", 1.6),
  ]),
];

const spire = () => [
  line("M0 0V-40"),
  ...[0, 1, 2, 3, 4, 5, 6].flatMap((row) =>
    [-1, 1, 0].map((side) => dot(side * (18 - 3 * row), -34 - 13 * row, 9 - 0.7 * row, side ? "#5a55e0" : "#8380ff")),
  ),
];

const gourd = () => [
  line("M0-92V-112M0-104Q16-122 26-108M0-104Q-16-122-26-108", STEM, 3.5),
  dot(0, -72, 22, "#ffbf94"),
  dot(0, -32, 34, "#ffbf94"),
  line("M-14-54Q-26-32-14-8M14-54Q26-32 14-8M0-86V-4", "#e89a66", 2),
];

const bamboo = () =>
  [-24, 0, 24].flatMap((x) => {
    const tops = x ? [-28, -56, -84] : [-28, -56, -84, -112];
    return tops.flatMap((y) => [
      shape(`M${x - 7} ${y}h14v25h-14Z`, "#dcc9a0"),
      line(`M${x - 8} ${y}h16`, "#a8905c", 3),
    ]);
  });

const willow = () => [
  line("M0 0V-104", "#8c7a6b", 6),
  ...mirrored(() =>
    [16, 30, 44].map((x) => line(`M0-100C${x / 2}-128 ${x}-112 ${x} ${-62 + x / 2}`, "#d9b8f5", 5)),
  ),
];

/** In the order of the texts `plant_0` to `plant_23`. */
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
  pine,
  wheat,
  starFlowers,
  antlers,
  moonFlower,
  palm,
  hearts,
  clover,
  spire,
  gourd,
  bamboo,
  willow,
];

/** For the instructions, so that none of the task's plants is seen before its turn. */
export const seedling = () => [line("M0 0V-46", STEM, 5), ...leaves(-42, 48, 1.5)];

/**
 * A lab's own picture. The loaded element itself is shown, since a new one could appear a frame late.
 *
 * @param {HTMLImageElement} picture
 */
export const planted = (picture) => [
  svg("foreignObject", { x: -62, y: -122, width: 124, height: 124 }, picture),
];
