/** From opening the link to holding a session's token: who this is, and whether they consent. */

import { NOT_FOUND, Refusal, WRONG_STATE, readSession, refusedWith } from "./api.js";
import { sleep } from "./clock.js";
import { describeDevice } from "./device.js";
import { button, html } from "./dom.js";
import { stopAt } from "./exits.js";
import { choose } from "./input.js";
import { actions, askConsent, showLoading } from "./screens.js";
import * as tokens from "./tokens.js";

/** @import { Page } from "./main.js" */
/** @import { SessionState } from "./messages.js" */

/** @typedef {{token: string, state: SessionState}} Held */

const HANDOVER_MS = 8000;
const MOST_SESSIONS_OFFERED = 20;
const LINK_LIMITS = { parameters: 50, nameLength: 200, valueLength: 2000 };

/**
 * @param {Page} page
 * @returns {Promise<string | null>} Their session's token, or null after showing why there is none.
 */
export async function arrive(page) {
  const issued = tokens.takeIssuedToken();
  // Trials held under an older token may be this session's, and must not be played again.
  if (issued) await Promise.race([page.outbox.sent(), sleep(HANDOVER_MS)]);
  const own = issued ?? tokens.tabToken();
  if (issued || [tokens.PREVIEW_MARK, tokens.LAB_MARK].includes(location.hash)) {
    if (own && (await readSession(page.api, own))) return own;
    stopAt(page, "session_gone");
    return null;
  }

  const { entry } = page;
  const held = await heldSessions(page, own);
  if (entry.visitor) {
    const found = held[0]?.token ?? (await obtainToken(page, "resume", {}));
    return found ?? enrol(page, false);
  }
  return (await askWhich(page, held, own)) ?? enrol(page, held.length > 0);
}

/**
 * The real sessions that this link has led to in this browser, the tab's own first.
 *
 * @param {Page} page
 * @param {string | undefined} own
 * @returns {Promise<Held[]>}
 */
async function heldSessions(page, own) {
  const known = new Set([...(own ? [own] : []), ...tokens.visitorsTokens(page)]);
  const reading = [...known].slice(0, MOST_SESSIONS_OFFERED).map(async (token) => {
    const state = await readSession(page.api, token);
    // For someone who found the study full, a place may have come free since.
    return state?.kind === "real" && state.exit?.outcome !== "study_full" ? [{ token, state }] : [];
  });
  const held = (await Promise.all(reading)).flat();
  const participants = held.map(({ state }) => state.participant);
  return held.filter(({ state }, at) => participants.indexOf(state.participant) === at);
}

/**
 * Saying no forgets nothing, so a wrong click is mended by asking again.
 *
 * @param {Page} page
 * @param {Held[]} held
 * @param {string | undefined} own
 * @returns {Promise<string | null>}
 */
async function askWhich({ outbox, shell }, held, own) {
  if (!held.length) return null;
  const { texts } = shell;
  const options = held.map(({ token, state }) => {
    const count = Object.keys(state.responses).length + outbox.unsent(token, "trials").length;
    const values = { time: texts.time(state.consented_at ?? ""), count };
    const stage = state.exit ? "over" : state.wait ? "waiting" : "begun";
    const words = texts.plain(`same_person_${stage}`, values);
    // Beside the tab's own session the others stand back, so that a hurried yes is the right one.
    const other = held[0].token === own && token !== own;
    const yes = other
      ? button(texts.plain("same_person_other"), "secondary")
      : button(texts.plain("same_person_yes"));
    const row = html("div", { class: "way-back" }, html("p", {}, words), yes);
    return { value: /** @type {string | null} */ (token), button: yes, row };
  });
  const no = button(texts.plain("same_person_no"), "secondary");
  const rows = options.map(({ row }) => row);
  shell.show("same_person", texts.page("same_person_page"), ...rows, actions(no));
  const { value } = await choose([...options, { value: null, button: no }]);
  showLoading(shell);
  return value;
}

/**
 * @param {Page} page
 * @param {boolean} saidNo They have just said that no session here is theirs.
 */
async function enrol(page, saidNo) {
  const { entry, shell } = page;
  const device = describeDevice();
  const reloadKey = saidNo ? "same_person_again" : undefined;
  if (entry.link_problem) {
    stopAt(page, "link_problem", { detail: entry.link_problem, reloadKey });
  } else if (entry.status === "closed") {
    // They give their place back to the recruiter as they would from a full study.
    stopAt(page, "study_closed", { exit: entry.exits.study_full, reloadKey });
  } else if (entry.status !== "open") {
    // With no code: it would give up a place that they can still have.
    stopAt(page, `study_${entry.status}`, { reloadKey: "reload" });
  } else if (!entry.has_room) {
    stopAt(page, "exit_study_full", { exit: entry.exits.study_full, reloadKey });
  } else if (!entry.script.devices.includes(device.kind)) {
    const devices = shell.texts.either(entry.script.devices.map((kind) => `device_${kind}`));
    const detail = shell.texts.plain("devices_allowed", { devices });
    stopAt(page, "exit_unsuitable_device", { exit: entry.exits.unsuitable_device, detail });
  } else if (!(await askConsent(shell, reloadKey))) {
    stopAt(page, "exit_no_consent", { exit: entry.exits.no_consent, reloadKey: "back" });
  } else {
    showLoading(shell);
    try {
      const earlier_tokens = tokens.studysTokens(page).slice(-MOST_SESSIONS_OFFERED);
      const fields = { version: entry.script.version, device, earlier_tokens };
      return await obtainToken(page, "sessions", fields);
    } catch (error) {
      if (!(error instanceof Refusal) || error.status !== WRONG_STATE) throw error;
      const detail = error.message;
      if (error.problems.link) stopAt(page, "took_part", { detail, exit: entry.exits.study_full });
      else stopAt(page, "refused", { detail, reloadKey: "reload" });
    }
  }
  return null;
}

/**
 * The token is kept before it is sent, so that a lost reply cannot orphan a session.
 *
 * @param {Page} page
 * @param {"resume" | "sessions"} action
 * @param {object} fields
 * @returns {Promise<string | null>} Null if there is no session to resume.
 */
async function obtainToken(page, action, fields) {
  // A recruited person who consents in two tabs has one session, so both must use one token.
  const [held] = page.entry.visitor ? tokens.visitorsTokens(page) : [];
  const reusable = held && (await readSession(page.api, held))?.exit?.outcome !== "study_full";
  const token = reusable ? held : tokens.newToken();
  tokens.holdInTab(page, token, "real");
  const body = { token, link: linkParameters(), ...fields };
  try {
    await page.api.request(`/api/studies/${page.entry.slug}/${action}`, { body });
    return token;
  } catch (error) {
    if (action === "resume" && refusedWith(error, NOT_FOUND)) return null;
    throw error;
  }
}

/** Without any that the server would refuse, such as an advertiser's long tracking value. */
function linkParameters() {
  const fitting = [...new URLSearchParams(location.search)].filter(
    ([name, value]) =>
      name.length <= LINK_LIMITS.nameLength && value.length <= LINK_LIMITS.valueLength,
  );
  return Object.fromEntries(fitting.slice(0, LINK_LIMITS.parameters));
}
