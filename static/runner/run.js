/** One page load's share of a session: from wherever it stands to its exit. */

import { ERASED, UNKNOWN_TOKEN, refusedWith } from "./api.js";
import { describeDevice } from "./device.js";
import { html } from "./dom.js";
import { loadTwinChart, showExit, stopAt, stopAtError } from "./exits.js";
import { introduce } from "./introduction.js";
import { Journal } from "./journal.js";
import { loadPictures } from "./pictures.js";
import { finish } from "./saving.js";
import { askConsent, interruptStage, showLoading } from "./screens.js";
import { keepInTab } from "./storage.js";
import { followTabs } from "./tabs.js";
import { holdInTab } from "./tokens.js";
import { playTrials } from "./trials.js";
import { awaitVisit } from "./visits.js";
import { leaveErased, offerWithdrawal } from "./withdrawal.js";

/** @import { Lab } from "./lab.js" */
/** @import { Page } from "./main.js" */
/** @import { SessionState } from "./messages.js" */
/** @import { CreateTask, Task } from "./types.js" */

/**
 * @typedef {Page & {token: string, participant: string, number: number, task: Task,
 *   journal: Journal, lab: Lab | null}} Run
 */

const MOST_RECOVERIES = 3;
const OWN_MARKERS = ["trial", "response", "missed", "pause", "break", "end"];

/**
 * Whatever page a session has come to, a withdrawal or an erasure replaces it.
 *
 * @param {Page} page
 * @param {string} token
 */
export async function runSession(page, token) {
  const { outbox } = page;
  if (!outbox.erased.has(token)) {
    takeUpSession(page, token).catch((error) => {
      if (outbox.erased.has(token) || refusedWith(error, ERASED)) outbox.erase(token);
      else if (!refusedWith(error, UNKNOWN_TOKEN)) stopAtError(page, error);
      else stopAt(page, "session_gone", { reloadKey: "reload" });
    });
  }
  await outbox.until(() => outbox.erased.has(token));
  await leaveErased(page, token);
}

/**
 * @param {Page} page
 * @param {string} token
 */
async function takeUpSession(page, token) {
  const { api, entry, outbox, shell } = page;
  const tabs = followTabs(page);
  if (!(await tabs.claim(token))) return;
  await page.store.restore();
  // Read on both sides of the request: whatever has left the outbox before it is in the reply.
  const unsent = outbox.unsent(token, "trials");
  /** @type {SessionState} */
  let state = await api.request("/api/session/runs", { token, body: {} });
  unsent.push(...outbox.unsent(token, "trials"));
  for (const response of unsent) state.responses[response.trial_index] ??= response;
  // Another tab may have come into the same session by another link.
  if (!(await tabs.claim(state.participant))) return;
  holdInTab(page, token, state.kind, Boolean(state.script.lab));
  shell.useScript(state.script);
  shell.markKind(state.kind, state.trying_out);
  if (state.kind !== "real") page.entry = { ...entry, exits: {}, recruiter_url: null };
  if (state.status === "withdrawn") return outbox.erase(token);

  const labSettings = !state.exit && state.script.lab;
  // People at home need none of its code.
  const lab = labSettings ? new (await import("./lab.js")).Lab(page, state, labSettings) : null;
  await lab?.checkEquipment();
  if (lab?.handsOver) {
    showLoading(shell);
    await api.request("/api/session/handover", { token, body: {} });
  }
  if (lab && !state.consented_at) {
    const body = { agreed: await askConsent(shell), device: describeDevice() };
    showLoading(shell);
    state = await api.request("/api/session/consent", { token, body });
  }
  // A preview begins already enrolled, but its researcher wants to see the first page too.
  const newPreview = state.kind === "preview" && state.status === "started" && state.run === 1;
  if (newPreview && !(await askConsent(shell))) {
    const exit = { code: entry.exits.no_consent?.code ?? null, url: null };
    return stopAt(page, "exit_no_consent", { exit, reloadKey: "back" });
  }
  offerWithdrawal(page, token, () => state);
  const allowed = state.kind !== "real" || state.script.devices.includes(describeDevice().kind);
  if (!state.exit && !allowed) return stopAt(page, "wrong_device");
  if (!state.exit) state = await playToExit(page, token, state, lab, (after) => (state = after));
  lab?.close();
  tabs.close();
  if (state.status === "withdrawn") return outbox.erase(token);
  page.store.remove(`answers/${token}/`, `draft/${token}/`, `shown/${token}/`);
  await showExit(page, token, state);
}

/**
 * @param {Page} page
 * @param {string} token
 * @param {SessionState} state
 * @param {Lab | null} lab
 * @param {(state: SessionState) => void} afterVisit
 */
async function playToExit(page, token, state, lab, afterVisit) {
  const { clock, shell } = page;
  const { script, participant } = state;
  const journal = new Journal(page, token, state.run);
  lab?.follow(journal);
  const createTask = await loadTask(script.task);
  // By the end the line may be down, or the server may have been upgraded.
  loadTwinChart(script);
  const task = createTask({
    briefing: script.briefing,
    pictures: await loadPictures(shell, script),
    texts: shell.texts,
    clock,
    showSlide: (name, slide) => interruptStage(shell, name, slide),
    markDisplay: (name, frameMs) => {
      checkDisplayName(name);
      lab?.mark(name, frameMs, { flash: true });
    },
  });
  const run = { ...page, token, participant, number: state.run, task, journal, lab };
  // It goes round again for each visit, and if the server has lost trials, as after restoring a backup.
  while (!state.exit) {
    const resuming = state.status !== "started" && !state.wait;
    if (state.status === "started") state = await introduce(run, state);
    if (state.wait) state = await awaitVisit(run, state);
    if (state.exit) break;
    await shell.haltIfStopped();
    await (task.conduct ? task.conduct(run, state) : playTrials(run, state, resuming));
    state = await finish(run, state.visit, state.visit < state.visits ? [] : script.questionnaire);
    afterVisit(state);
  }
  journal.close();
  return state;
}

/**
 * Everything is fetched now, so that the task can later run offline and across a server upgrade.
 * `boot.js` loads the page again a few times if a file goes missing.
 *
 * @param {string} name
 * @returns {Promise<CreateTask>}
 */
async function loadTask(name) {
  const src = `/static/tasks/${name}/task.js`;
  const styles = html("link", { rel: "stylesheet", href: `/static/tasks/${name}/task.css` });
  const loading = [styles, html("script", { type: "module", src })].map((file) => {
    document.head.append(file);
    return new Promise((resolve, reject) => {
      file.addEventListener("load", resolve);
      if (history.state?.recoveries >= MOST_RECOVERIES) {
        file.onerror = () => reject(new Error(`A file of the task ${name} cannot be loaded.`));
      } else {
        dispatchEvent(new CustomEvent("needed", { detail: file }));
      }
    });
  });
  await Promise.all(loading);
  keepInTab({ recoveries: 0 });
  return (await import(src)).default;
}

/**
 * In every session, so that a task's author hears of a bad name before any lab does.
 *
 * @param {string} name
 */
function checkDisplayName(name) {
  if (/^[a-z][a-z0-9_]{0,29}$/.test(name) && !OWN_MARKERS.includes(name)) return;
  const rule = `up to 30 small letters, digits and _, and none of ${OWN_MARKERS.join(", ")}`;
  throw new Error(`A display cannot be named "${name}". Use ${rule}.`);
}
