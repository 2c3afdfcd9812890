/** Fits a trial into rows that a request can carry, since any other would hold up the code. */

import { toJson } from "../../runner/api.js";

/** @import { Json } from "../../runner/types.js" */

const MOST_CHARACTERS = 1_000_000;
/** Writing a piece as JSON can double it. */
const PIECE_CHARACTERS = 400_000;

/**
 * The trial keeps its smaller values. The others follow as one JSON object, in pieces.
 *
 * @param {Json} data
 * @param {number} index The trial's.
 * @returns {string[]} Each row as JSON.
 */
export function inRows(data, index) {
  const whole = toJson(data);
  if (whole.length <= MOST_CHARACTERS) return [whole];
  const columns = Object.entries(data);
  const sized = columns.map((column) => ({ column, size: toJson(column).length }));
  let room = MOST_CHARACTERS;
  const fitting = sized.sort((a, b) => a.size - b.size).filter(({ size }) => (room -= size) >= 0);
  const staying = new Set(fitting.map(({ column }) => column));
  /** @type {(stays: boolean) => string} */
  const part = (stays) =>
    toJson(Object.fromEntries(columns.filter((column) => staying.has(column) === stays)));
  const further = inPieces(part(false)).map((text) =>
    toJson({ trial_type: "continued", continued: { trial_index: index, text } }),
  );
  return [part(true), ...further];
}

/** @param {string} text */
function inPieces(text) {
  const pieces = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + PIECE_CHARACTERS;
    // Half an emoji cannot be stored.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end += 1;
    pieces.push(text.slice(start, end));
  }
  return pieces;
}
