/** Shows times in the reader's own time zone. */

const ABSOLUTE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "short" });

/** @param {ParentNode} parent */
export function localiseTimes(parent) {
  for (const element of parent.querySelectorAll("time")) {
    const moment = new Date(element.dateTime);
    element.title = moment.toString();
    element.textContent = "relative" in element.dataset ? ago(moment) : ABSOLUTE.format(moment);
  }
}

/** @param {Date} moment */
function ago(moment) {
  const minutes = Math.floor((Date.now() - moment.getTime()) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return RELATIVE.format(-minutes, "minute");
  if (minutes < 24 * 60) return RELATIVE.format(-Math.floor(minutes / 60), "hour");
  return ABSOLUTE.format(moment);
}
