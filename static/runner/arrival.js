/** From opening the link to holding a session's token: who this is, and whether they consent. */

import { ERASED, NOT_FOUND, UNKNOWN_TOKEN, WRONG_STATE, Refusal, refusedWith } from "./api.js";
import { sleep } from "./clock.js";
import { describeDevice } from "./device.js";
import { stopAtClosed, stopAtExit } from "./exits.js";
import { askConsent, askYesOrNo, showLoading, stopWith } from "./screens.js";

/** @import { Page } from "./main.js" */
/** @import { SessionState } from "./messages.js" */

const HANDOVER_MS = 8000;
const LINK_LIMITS = { parameters: 50, nameLength: 200, valueLength: 2000 };

/**
 * The token of a session that this person has already begun.
 *
 * @param {Page} page
 * @returns {Promise<string | null>}
 */
export async function findSession(page) {
  const { entry, store } = page;
  const issued = new URLSearchParams(location.hash.slice(1)).get("token");
  if (issued) {
    if (!/^[\w-]+$/.test(issued)) throw new Refusal(UNKNOWN_TOKEN, {});
    await store.put(tokenKey(page), issued);
    history.replaceState(history.state, "", location.pathname + location.search);
    // Trials held under an older token may be this session's, and must not be played again.
    await Promise.race([page.outbox.trialsSent(), sleep(HANDOVER_MS)]);
    return issued;
  }
  const held = await store.get(tokenKey(page));
  if (held && (await isTheirs(page, held))) return held;
  await store.remove(tokenKey(page));
  if (entry.shared_link || entry.link_problem) return null;
  try {
    return await obtainToken(page, "resume", {});
  } catch (error) {
    if (refusedWith(error, NOT_FOUND)) return null;
    throw error;
  }
}

/**
 * @param {Page} page
 * @returns {Promise<string | null>} A new session's token, or null after showing why there is none.
 */
export async function enrol(page) {
  const { entry, shell } = page;
  const device = describeDevice();
  if (entry.link_problem) {
    stopWith(shell, "link_problem", { detail: entry.link_problem });
  } else if (entry.status === "closed") {
    stopAtClosed(page);
  } else if (entry.status !== "open") {
    // With no code: it would give up a place that they can still have.
    stopWith(shell, `study_${entry.status}`, { reloadKey: "reload" });
  } else if (!entry.has_room) {
    stopAtExit(page, "study_full");
  } else if (!entry.script.devices.includes(device.kind)) {
    stopAtExit(page, "unsuitable_device");
  } else if (!(await askConsent(shell))) {
    stopAtExit(page, "no_consent");
  } else {
    showLoading(shell);
    try {
      return await obtainToken(page, "sessions", { version: entry.script.version, device });
    } catch (error) {
      if (!(error instanceof Refusal) || error.status !== WRONG_STATE) throw error;
      stopWith(shell, "refused", { detail: error.message, reloadKey: "reload" });
    }
  }
  return null;
}

/**
 * A browser holds one session for each study and recruited person.
 *
 * @param {Page} page
 */
export function tokenKey({ entry }) {
  return `token/${entry.slug}/${entry.visitor}/`;
}

/**
 * The token is stored before it is sent, so that a lost reply cannot orphan a session.
 *
 * @param {Page} page
 * @param {"resume" | "sessions"} action
 * @param {object} fields
 */
async function obtainToken(page, action, fields) {
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  // A recruited person who consents in two tabs has one session, so both must use one token.
  const token = (page.entry.visitor && (await page.store.get(tokenKey(page)))) || fresh;
  await page.store.put(tokenKey(page), token);
  const body = { token, link: linkParameters(), ...fields };
  try {
    await page.api.request(`/api/studies/${page.entry.slug}/${action}`, { body });
  } catch (error) {
    // The link's session was erased. Its token is still the way to the page that says so.
    if (!refusedWith(error, ERASED)) throw error;
  }
  return token;
}

/** Without any that the server would refuse, such as an advertiser's long tracking value. */
function linkParameters() {
  const fitting = [...new URLSearchParams(location.search)].filter(
    ([name, value]) =>
      name.length <= LINK_LIMITS.nameLength && value.length <= LINK_LIMITS.valueLength,
  );
  return Object.fromEntries(fitting.slice(0, LINK_LIMITS.parameters));
}

/**
 * Whether a token that this browser holds belongs to the person now in front of it.
 *
 * @param {Page} page
 * @param {string} token
 */
async function isTheirs({ api, entry, outbox, shell, store }, token) {
  /** @type {SessionState | null} */
  let state = null;
  try {
    state = await api.request("/api/session", { token });
  } catch (error) {
    if (refusedWith(error, UNKNOWN_TOKEN)) return false;
    if (!refusedWith(error, ERASED)) throw error;
  }
  const erased = !state || state.status === "withdrawn";
  if (erased) await outbox.erase(token);
  // A place may have come free since.
  if (state?.exit?.outcome === "study_full") return false;
  if (entry.visitor) return true;

  // The questionnaire is kept until the last page has been seen, and with it the code.
  const over = erased || (state?.exit && !(await store.get(`answers/${token}/`)));
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  if (over && navigation?.type === "navigate") return false;
  const same = await askYesOrNo(shell, "same_person", "same_person_yes", "same_person_no");
  showLoading(shell);
  return same;
}
