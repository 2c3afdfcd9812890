/** Sends each row of jsPsych's data once, and then whatever was added to it afterwards. */

/**
 * @param {Tell} tell
 * @param {string} pointsColumn
 */
function rowSender(tell, pointsColumn) {
  /** @type {Map<object, string>} Each row of jsPsych's data, as it was sent. */
  const sent = new Map();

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

  return { sendNewRows, sendLateChanges };
}

/** @param {unknown} value */
function pointsIn(value) {
  const points = typeof value === "object" ? NaN : Number(value);
  return Number.isFinite(points) ? Math.round(points) : 0;
}
