import { html } from "/static/runner/dom.js";
import { choose } from "/static/runner/input.js";

const KEYS = { left: "ArrowLeft", right: "ArrowRight" };

/** @type {import("/static/runner/types.js").CreateTask} */
export default function createTask({ briefing, clock, texts }) {
  return {
    instructions: () => [{ page: "instructions_page" }],

    async play({ step, stage, record, signal }) {
      const doors = Object.entries(KEYS).map(([side, key]) => ({
        value: side,
        keys: [key],
        button: html("button", { class: "door" }, texts.plain(`door_${side}`)),
      }));
      const heading = html("h1", { "aria-live": "polite" }, texts.plain("prompt"));
      const buttons = doors.map((door) => door.button);
      stage.replaceChildren(html("div", { class: "doors" }, heading, ...buttons));

      const { value, gesture } = await choose(doors, signal);
      await record({ choice: value }, gesture);

      const shownMs = await clock.frame();
      heading.textContent = texts.plain(value === step.coin ? "found" : "missed");
      doors.find((door) => door.value === step.coin)?.button.classList.add("coin");
      return clock.after(shownMs, briefing.feedback_ms);
    },

    points: (step, response) => Number(response.choice === step.coin),
  };
}
