/** Writes whatever an experiment records as JSON. */

/** Taken before the experiment can replace it. */
const serialise = JSON.stringify;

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
