/** One page load's share of a session: from wherever it stands to its exit. */

import { ERASED, refusedWith } from "./api.js";
import { tokenKey } from "./arrival.js";
import { describeDevice } from "./device.js";
import { html } from "./dom.js";
import { showExit, stopAtExit } from "./exits.js";
import { Journal } from "./journal.js";
import { finish } from "./saving.js";
import { askConsent, interruptStage, stopWith } from "./screens.js";
import { train } from "./training.js";
import { playTrials } from "./trials.js";
import { awaitWithdrawal, withdraw } from "./withdrawal.js";

/** @import { Page } from "./main.js" */
/** @import { Exit, SessionState } from "./messages.js" */
/** @import { CreateTask, Json, Task } from "./types.js" */

/**
 * @typedef {Page & {token: string, participant: string, number: number, task: Task,
 *   journal: Journal}} Run
 */

/**
 * @param {Page} page
 * @param {string} token
 */
export async function runSession(page, token) {
  const { api, clock, outbox, shell } = page;
  /** @type {Journal | undefined} */
  let journal;
  const halt = () => {
    clock.setPaused("halted", true);
    journal?.close();
  };
  /** @type {(exit?: Exit | null) => Promise<void>} */
  const leaveErased = async (exit) => {
    halt();
    await outbox.erase(token);
    stopAtExit(page, "withdrawn", exit);
  };
  const claim = followTabs(() => {
    halt();
    stopWith(shell, "other_tab", { reloadKey: "other_tab_continue" });
  });

  try {
    claim(tokenKey(page));
    // The outbox is read first: whatever leaves it afterwards is then in the server's state.
    await outbox.load();
    const unsent = outbox.unsent(token, "trials");
    /** @type {SessionState} */
    const state = await api.request("/api/session/runs", { token, body: {} });
    // Another tab may have come into the same session by another link.
    claim(state.participant);
    shell.useScript(state.script);
    shell.markKind(state.kind);
    if (state.status === "withdrawn") return await leaveErased(state.exit);

    // A preview begins already enrolled, but its researcher wants to see the first page too.
    const newPreview = state.kind === "preview" && state.status === "started" && state.run === 1;
    if (newPreview && !(await askConsent(shell))) {
      const code = page.entry.exits.no_consent?.code ?? null;
      return stopAtExit(page, "no_consent", { outcome: "no_consent", code, url: null });
    }

    if (!state.exit) journal = new Journal(outbox, token, state.run);
    const playing = carryOn(page, token, state, unsent, journal);
    const asked = awaitWithdrawal(page).then(() => true);
    if (await Promise.race([asked, erasure(page, token), playing])) {
      halt();
      return await leaveErased(await withdraw(page, token));
    }
    if (outbox.erased.has(token)) await leaveErased();
  } catch (error) {
    halt();
    if (!refusedWith(error, ERASED)) throw error;
    await leaveErased();
  }
}

/**
 * @param {Page} page
 * @param {string} token
 * @param {SessionState} state
 * @param {Json[]} unsent
 * @param {Journal | undefined} journal Absent if the session is already over.
 */
async function carryOn(page, token, state, unsent, journal) {
  const { clock, shell, store } = page;
  const { script, participant } = state;
  if (journal) {
    if (state.kind === "real" && !script.devices.includes(describeDevice().kind)) {
      journal.close();
      return stopWith(shell, "wrong_device");
    }
    const createTask = await loadTask(script.task);
    const task = createTask({
      briefing: script.briefing,
      texts: shell.texts,
      clock,
      showSlide: (name, slide) => interruptStage(shell, name, slide),
    });
    const run = { ...page, token, participant, number: state.run, task, journal };
    // It goes round again only if the server has lost trials, as after restoring a backup.
    while (!state.exit) {
      const resuming = state.status !== "started";
      if (!resuming) state = await train(run, state);
      if (state.exit) break;
      await playTrials(run, state, resuming ? unsent : [], resuming);
      state = await finish(run, script.questionnaire);
      unsent = [];
    }
    journal.close();
  }
  if (!state.exit) return;
  if (state.status === "withdrawn") return page.outbox.erase(token);
  store.remove(`answers/${token}/`, `shown/${token}/`);
  await showExit(page, token, state, state.exit);
}

/**
 * Everything is fetched now, so that the task can later run offline and across a server upgrade.
 *
 * @param {string} name
 * @returns {Promise<CreateTask>}
 */
async function loadTask(name) {
  const styles = html("link", { rel: "stylesheet", href: `/static/tasks/${name}/task.css` });
  const styled = new Promise((resolve, reject) => {
    styles.onload = resolve;
    styles.onerror = () => reject(new Error(styles.href));
  });
  document.head.append(styles);
  const [module] = await Promise.all([import(`/static/tasks/${name}/task.js`), styled]);
  return module.default;
}

/**
 * The newest tab has the session. Older ones stop, and go on sending what they hold.
 *
 * @param {() => void} onLost Called when another tab claims what this one has claimed.
 * @returns {(name: string) => void} Makes a claim.
 */
function followTabs(onLost) {
  const tabs = new BroadcastChannel("yoked");
  const claimed = new Set();
  let lost = false;
  tabs.onmessage = ({ data }) => {
    if (lost || !claimed.has(data)) return;
    lost = true;
    onLost();
  };
  return (name) => {
    claimed.add(name);
    if (!lost) tabs.postMessage(name);
  };
}

/**
 * @param {Page} page
 * @param {string} token
 * @returns {Promise<void>} Resolves if an upload finds that the session has been erased.
 */
async function erasure({ outbox }, token) {
  while (!outbox.erased.has(token)) {
    await new Promise((resolve) => outbox.addEventListener("erased", resolve, { once: true }));
  }
}
