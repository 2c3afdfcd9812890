/** The outbox, with the real store and requests, whatever the server and the network do. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { Browser, json, settle } from "./browser.js";

const range = (count) => [...Array(count).keys()];
const sorted = (numbers) => [...numbers].sort((a, b) => a - b);
const indices = (trials) => trials.map((trial) => trial.trial_index);
const offline = () => Promise.reject(new TypeError("Failed to fetch"));
const hang = () => new Promise(() => {});

function play(outbox, token, trialIndices, fields = {}) {
  for (const trial_index of trialIndices) {
    outbox.add(token, "trials", { trial_index, run: 1, ...fields });
  }
}

function note(outbox, token, number = 0) {
  outbox.add(token, "events", { number, run: 1, name: "tab_hidden" });
}

/** Its `done` says whether the promise has resolved. */
function watch(promise) {
  const watched = { done: false };
  promise.then(() => (watched.done = true));
  return watched;
}

async function open(context, answer) {
  const browser = new Browser(context);
  const reconnect = () => (browser.answer = (upload) => browser.commit(upload));
  if (answer) browser.answer = (upload) => answer(upload, browser);
  return { browser, reconnect, ...(await browser.openTab()) };
}

test("a trial is kept from the moment it is added until the server has committed it", async (t) => {
  let reply;
  const { browser, outbox } = await open(t, () => new Promise((resolve) => (reply = resolve)));
  play(outbox, "a", [0]);
  assert.equal(Object.keys(localStorage).length, 1);
  const sent = watch(outbox.sent("a"));
  await browser.pass(1000);
  assert.deepEqual([sent.done, indices(outbox.unsent("a", "trials"))], [false, [0]]);

  reply(browser.commit(browser.uploads[0]));
  await settle();
  assert.deepEqual([sent.done, Object.keys(localStorage)], [true, []]);
});

test("trials played offline outlive their page, and go in order, 25 at a time", async (t) => {
  const { browser, outbox, reconnect } = await open(t, hang);
  play(outbox, "a", range(110));
  await settle();

  reconnect();
  await browser.openTab();
  await settle();
  assert.deepEqual(browser.committed("a"), range(110));
  const sizes = browser.uploads.slice(1).map(({ trials }) => trials.length);
  assert.deepEqual(sizes, [25, 25, 25, 25, 10]);
});

test("with localStorage full, trials still outlive a reload", async (t) => {
  const { browser, outbox, reconnect } = await open(t, hang);
  Object.getPrototypeOf(localStorage).setItem = () => assert.fail("Full");
  play(outbox, "a", range(3));
  await settle();

  reconnect();
  await browser.openTab();
  await settle();
  assert.deepEqual([browser.committed("a"), history.state.spare], [range(3), []]);
});

test("large trials go in small batches, and a very large one goes alone", async (t) => {
  const { browser, outbox } = await open(t);
  play(outbox, "a", [0], { data: "x".repeat(900_000) });
  play(outbox, "a", [1, 2, 3], { data: "x".repeat(100_000) });
  await settle();
  assert.deepEqual(
    browser.uploads.map(({ trials }) => indices(trials)),
    [[0], [1, 2], [3]],
  );
});

test("each person's items go under their own token", async (t) => {
  const { browser, outbox } = await open(t);
  play(outbox, "a", [0, 1]);
  play(outbox, "b", [5]);
  play(outbox, "a", [2]);
  await settle();
  assert.deepEqual([browser.committed("a"), browser.committed("b")], [[0, 1, 2], [5]]);
});

const FAULTS = {
  "no connection": offline,
  "a hanging request": hang,
  "a lost reply": (upload, browser) => browser.commit(upload) && offline(),
  "a Wi-Fi login page": () => new Response("<h1>Wi-Fi</h1>"),
  "a receipt for too few": () => json(200, { acknowledged: 0 }),
  "an error": () => new Response("Internal Server Error", { status: 500 }),
  "a restart": () => new Response("", { status: 502 }),
  "too many requests": () => json(429),
  "an unknown token": () => json(401),
  "a session that takes none": () => json(409),
  "a request that is too large": () => json(413),
};

for (const [name, fault] of Object.entries(FAULTS)) {
  test(`a minute of ${name} loses no trial, and floods no server`, async (t) => {
    const { browser, outbox, reconnect } = await open(t, fault);
    play(outbox, "a", range(4));
    const sent = watch(outbox.sent("a"));
    await browser.pass(60_000);
    assert.deepEqual([sent.done, indices(outbox.unsent("a", "trials"))], [false, range(4)]);
    assert.ok(browser.uploads.length < 40, `${browser.uploads.length} uploads`);

    reconnect();
    await browser.pass(50_000);
    assert.deepEqual([sent.done, sorted(browser.committed("a"))], [true, range(4)]);
  });
}

test("two tabs lose nothing while every third request fails in some way", async (t) => {
  const faults = Object.values(FAULTS);
  const { browser, outbox } = await open(t, (upload, { uploads: { length } }) =>
    length % 3 ? browser.commit(upload) : faults[(length / 3) % faults.length](upload, browser),
  );
  const other = await browser.openTab();
  for (const index of range(100)) {
    play(outbox, "a", [index]);
    play(other.outbox, "b", [index]);
    await browser.pass(200);
  }
  const sent = watch(Promise.all([outbox.sent("a"), other.outbox.sent("b")]));
  await browser.pass(60_000);
  assert.ok(sent.done && browser.uploads.length > 3 * faults.length);
  for (const token of "ab") assert.deepEqual(sorted(browser.committed(token)), range(100));
});

for (const status of [413, 500, 502]) {
  test(`a trial that always meets a ${status} blocks no other, and is tried again`, async (t) => {
    const { browser, outbox, reconnect } = await open(t, (upload) =>
      indices(upload.trials).includes(7) ? json(status) : browser.commit(upload),
    );
    play(outbox, "a", range(30));
    await browser.pass(10_000);
    const others = range(30).filter((index) => index !== 7);
    assert.deepEqual(sorted(browser.committed("a")), others);
    assert.deepEqual(indices(outbox.unsent("a", "trials")), [7]);
    assert.equal(outbox.hasRefusedTrials("a"), status === 413);

    reconnect();
    await browser.pass(15_000);
    assert.deepEqual(sorted(browser.committed("a")), range(30));
  });
}

for (const status of [429, 502, 503]) {
  test(`the end waits for events while a server answers ${status} to everything`, async (t) => {
    const { browser, outbox, reconnect } = await open(t, () => json(status));
    note(outbox, "a");
    const sent = watch(outbox.sent("a"));
    await browser.pass(20_000);
    assert.equal(sent.done, false);

    reconnect();
    await browser.pass(8000);
    assert.deepEqual([sent.done, browser.events.length], [true, 1]);
  });
}

for (const status of [422, 500]) {
  test(`an event that meets a ${status} holds up nobody's code`, async (t) => {
    const { browser, outbox } = await open(t, (upload) =>
      upload.events.length ? json(status) : browser.commit(upload),
    );
    note(outbox, "a");
    play(outbox, "a", [0]);
    const sent = watch(outbox.sent("a"));
    await browser.pass(1000);
    assert.deepEqual([sent.done, browser.committed("a")], [true, [0]]);
  });
}

test("a session that the server does not know keeps its trials, and blocks no other", async (t) => {
  const { browser, outbox } = await open(t, (upload) =>
    upload.token === "a" ? json(401) : browser.commit(upload),
  );
  note(outbox, "a");
  play(outbox, "a", [0, 1]);
  play(outbox, "b", [0]);
  await settle();
  assert.deepEqual(browser.committed("b"), [0]);
  assert.deepEqual(indices(outbox.unsent("a", "trials")), [0, 1]);
  assert.deepEqual(outbox.unsent("a", "events"), []);
});

test("an erased session is dropped in every tab, and takes nothing more", async (t) => {
  const { browser, outbox, store } = await open(t, () => json(410));
  const other = await browser.openTab();
  for (const kind of ["answers", "draft", "shown"]) store.put(`${kind}/a/`, "private");
  store.put("answers/ab/", "someone else's");
  play(outbox, "a", range(3));
  await settle();
  play(other.outbox, "a", [3]);
  await settle();
  assert.deepEqual([Object.keys(localStorage), browser.uploads.length], [["yoked/answers/ab/"], 1]);
});

test("a hanging upload is noticed before it is given up, and the next gets longer", async (t) => {
  const { api, browser, outbox } = await open(t, hang);
  play(outbox, "a", [0]);
  await browser.pass(4900);
  assert.equal(api.cutOff, false);
  await browser.pass(200);
  assert.deepEqual([api.cutOff, browser.uploads.length], [true, 1]);
  await browser.pass(18_000);
  assert.equal(browser.uploads.length, 2);
  await browser.pass(2000);
  assert.equal(browser.uploads.length, 3);
});

test("one failure is not shown, and a connection that is back is used at once", async (t) => {
  const { api, browser, outbox, reconnect } = await open(t, offline);
  play(outbox, "a", [0]);
  await settle();
  assert.deepEqual([api.failures, api.cutOff], [1, false]);
  await browser.pass(30_000);
  assert.equal(api.cutOff, true);

  reconnect();
  browser.window.dispatchEvent(new Event("online"));
  await settle();
  assert.deepEqual([browser.committed("a"), api.cutOff], [[0], false]);
});
