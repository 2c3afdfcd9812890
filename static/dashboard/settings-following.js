/** Has the server draw again what follows from the typed settings: targets, choices, time and cost. */

import { morph } from "./live.js";

const PAUSE_MS = 250;
const RETRY_MS = 5_000;

const form = /** @type {HTMLFormElement} */ (document.getElementById("study-form"));

let edits = 0;
let timer = 0;
let asking = false;
let listToSpellOut = "";

/** @param {number} pauseMs */
export function follow(pauseMs = PAUSE_MS) {
  edits += 1;
  form.ariaBusy = "true";
  clearTimeout(timer);
  timer = setTimeout(redraw, pauseMs);
}

/**
 * Has an empty list written out from the settings that stand for it.
 * @param {string} path
 */
export function spellOut(path) {
  listToSpellOut = path;
  follow(0);
}

async function redraw() {
  if (asking) return;
  const asked = edits;
  asking = true;
  const page = await drawn();
  asking = false;
  // An answer about older texts would undo the newer ones.
  if (asked !== edits) return follow(0);
  form.ariaBusy = null;
  form.toggleAttribute("data-behind", !page);
  if (page) show(page);
  else timer = setTimeout(redraw, RETRY_MS);
}

async function drawn() {
  const body = new URLSearchParams([...new FormData(form)].map(([name, text]) => [name, `${text}`]));
  // With the form's key, this would use up the one sending that the form has.
  body.delete("form_key");
  body.set("spell_out", listToSpellOut);
  try {
    const headers = { "x-requested-with": "live" };
    const reply = await fetch(`${form.getAttribute("action")}/draft`, { method: "POST", body, headers });
    return reply.ok ? new DOMParser().parseFromString(await reply.text(), "text/html") : null;
  } catch {
    return null;
  }
}

/** @param {Document} page */
function show(page) {
  const needed = [...form.querySelectorAll("details[data-needed]")];
  for (const region of form.querySelectorAll("[data-follows]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) morph(region, fresh);
  }
  // A control that has been used ignores its markup, in which the options may have moved.
  for (const select of form.querySelectorAll("select")) {
    const chosen = [...select.options].find((option) => option.defaultSelected);
    if (chosen && !chosen.selected) chosen.selected = true;
  }
  for (const tick of form.querySelectorAll("[data-follows] [type=checkbox]")) {
    if (tick instanceof HTMLInputElement) tick.checked = tick.defaultChecked;
  }
  for (const fold of form.querySelectorAll("details:is([data-needed], :has(.problem))")) {
    if (!needed.includes(fold)) fold.setAttribute("open", "");
  }
  listToSpellOut = "";
}
