/**
 * Practice at the task's pace. It asks which features matter for the seed, and never whether the
 * seed grows, so it cannot teach or mislead about the rule.
 */

import { html } from "../../runner/dom.js";
import { Classification } from "./classification.js";
import { practiceSlide } from "./slides.js";
import { HIGHEST, LOWEST } from "./types.js";

/** @import { Domain, Kit } from "./types.js" */

const anyValue = () => LOWEST + Math.floor(Math.random() * (HIGHEST - LOWEST + 1));

/**
 * @param {Kit} kit
 * @param {HTMLElement} stage
 */
export async function practise(kit, stage) {
  const { briefing, clock, texts } = kit;
  const total = briefing.practice_trials;
  if (!total) return;
  await kit.showSlide("practice_start", practiceSlide(kit));
  for (let index = 0; index < total; index += 1) {
    // Every four trials put each seed's answer on each side, so that no seed is tied to a key.
    /** @type {Domain[]} */
    const domains = index % 4 < 2 ? ["conceptual", "spatial"] : ["spatial", "conceptual"];
    const domain = index % 2 ? "spatial" : "conceptual";
    const answers = domains.map((value) => ({ value, label: texts.plain(`practice_${value}`) }));
    const heading = html("h1", {}, texts.plain("practice_count", { number: index + 1, total }));
    const features = { water: anyValue(), sun: anyValue(), x: anyValue(), y: anyValue() };

    const startMs = await clock.frame();
    const question = new Classification(kit, stage, answers, heading);
    const { reply, endedMs } = await question.ask({ domain, ...features }, startMs);
    await question.giveFeedback(reply, domain, endedMs);
  }
}
