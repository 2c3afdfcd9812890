/** The clock, on a screen whose frames the test draws. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { Clock, sleep } from "../../static/runner/clock.js";
import { settle } from "./browser.js";

class Screen {
  nowMs = 0;
  waiting = [];

  constructor(context, hertz) {
    this.frameMs = 1000 / hertz;
    context.mock.method(performance, "now", () => this.nowMs);
    globalThis.requestAnimationFrame = (draw) => this.waiting.push(draw);
  }

  async draw(frames = 1) {
    for (let frame = 0; frame < frames; frame++) {
      await settle();
      this.nowMs += this.frameMs;
      for (const draw of this.waiting.splice(0)) draw(this.nowMs);
    }
    await settle();
  }

  /** What the wait resolves to, which must be inside the frame that it names. */
  async drawUntil(wait) {
    let endedMs;
    wait.then((frameMs) => (endedMs = frameMs));
    while (endedMs === undefined && this.nowMs < 60_000) await this.draw();
    assert.equal(endedMs, this.nowMs);
    return endedMs;
  }
}

function assertNear(found, expected) {
  assert.ok(Math.abs(found - expected) < 1e-6, `${found} is not ${expected}`);
}

for (const hertz of [30, 60, 75, 120, 144, 240]) {
  test(`at ${hertz} Hz a display ends on the frame nearest to its duration`, async (t) => {
    const [screen, clock] = [new Screen(t, hertz), new Clock()];
    for (const durationMs of [510, 1000, 52]) {
      const startMs = await screen.drawUntil(clock.frame());
      const endedMs = await screen.drawUntil(clock.after(startMs, durationMs));
      assertNear(endedMs - startMs, Math.round(durationMs / screen.frameMs) * screen.frameMs);
    }
    assertNear(clock.frameMs, screen.frameMs);
  });
}

test("dropped frames neither lengthen a display nor change the frame rate", async (t) => {
  const [screen, clock] = [new Screen(t, 50), new Clock()];
  const showing = clock.after(0, 500);
  await screen.draw(5);
  screen.nowMs += 200;
  assert.deepEqual([await screen.drawUntil(showing), clock.frameMs], [500, 20]);
});

test("a pause is no part of a display's time", async (t) => {
  const [screen, clock] = [new Screen(t, 50), new Clock()];
  const showing = clock.after(0, 500);
  await screen.draw(10);
  clock.setPaused("tab_hidden", true);
  await screen.draw(100);
  clock.setPaused("tab_hidden", false);
  assert.deepEqual([await screen.drawUntil(showing), clock.between(0, 2500)], [2500, 500]);
});

test("a paused clock gives no frame, and stops asking for them", async (t) => {
  const [screen, clock] = [new Screen(t, 50), new Clock()];
  const next = clock.frame();
  clock.setPaused("stopped", true);
  await screen.draw(2);
  assert.equal(screen.waiting.length, 0);
  clock.setPaused("tab_hidden", true);
  clock.setPaused("stopped", false);
  await screen.draw(2);
  clock.setPaused("tab_hidden", false);
  assert.equal(await screen.drawUntil(next), 100);
});

test("an answer ends a display on the next frame", async (t) => {
  const [screen, clock] = [new Screen(t, 50), new Clock()];
  let answer;
  const showing = clock.after(0, 2500, new Promise((resolve) => (answer = resolve)));
  await screen.draw(7);
  answer();
  assert.equal(await screen.drawUntil(showing), 160);
});

test("reasons that overlap are one pause, which lasts until the last has gone", (t) => {
  const [screen, clock] = [new Screen(t, 50), new Clock()];
  let changes = 0;
  clock.addEventListener("change", () => (changes += 1));
  for (const [atMs, reason, paused] of [
    [50, "too_small", false],
    [100, "focus_lost", true],
    [150, "focus_lost", true],
    [200, "tab_hidden", true],
    [300, "focus_lost", false],
    [400, "tab_hidden", false],
    [700, "too_small", true],
  ]) {
    screen.nowMs = atMs;
    clock.setPaused(reason, paused);
  }
  assert.deepEqual(clock.history, [
    { fromMs: 100, toMs: 400, reasons: new Set(["focus_lost", "tab_hidden"]) },
    { fromMs: 700, toMs: Infinity, reasons: new Set(["too_small"]) },
  ]);
  assert.deepEqual([changes, clock.pauses, clock.paused], [5, 2, true]);
  const spans = [[0, 100], [0, 250], [150, 350], [250, 500], [0, 9000], [600, 500]];
  assert.deepEqual(spans.map((span) => clock.between(...span)), [100, 100, 0, 100, 400, 0]);
});

test("sleeping needs no frames", async (t) => {
  t.mock.timers.enable();
  let woken = false;
  sleep(1000).then(() => (woken = true));
  for (const [passingMs, expected] of [[999, false], [1, true]]) {
    t.mock.timers.tick(passingMs);
    await settle();
    assert.equal(woken, expected);
  }
});
