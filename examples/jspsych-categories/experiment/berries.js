// A plain jsPsych experiment. Nothing in it knows of Yoked, and it runs by itself too.
const jsPsych = initJsPsych();

const condition = jsPsych.data.getURLVariable("condition") ?? "rule";
jsPsych.randomization.setSeed(jsPsych.data.getURLVariable("seed"));

// Berries vary in size and darkness. Size alone decides which are ripe, or else their sum does.
const levels = [1, 2, 3, 4];
const berries = levels
  .flatMap((size) => levels.map((darkness) => ({ size, darkness })))
  .filter(({ size, darkness }) => size + darkness !== 5)
  .map(({ size, darkness }) => {
    const ripe = condition === "rule" ? size > 2 : size + darkness > 5;
    return { size, darkness, key: ripe ? "j" : "f" };
  });

const prompt = "<p><b>F</b>: unripe &emsp; <b>J</b>: ripe</p>";
const variable = (name) => jsPsych.evaluateTimelineVariable(name);

function picture() {
  const width = 40 + 40 * variable("size");
  const colour = `hsl(320 60% ${95 - 18 * variable("darkness")}%)`;
  const style = `width: ${width}px; height: ${width}px; background: ${colour}`;
  return `<div class="place"><div class="berry" style="${style}"></div></div>`;
}

const page = (words) => ({
  type: jsPsychHtmlKeyboardResponse,
  stimulus: `${words}<p>Press the space bar to go on.</p>`,
  choices: [" "],
});

const fixation = {
  type: jsPsychHtmlKeyboardResponse,
  stimulus: '<div class="place">+</div>',
  prompt,
  choices: "NO_KEYS",
  trial_duration: 300,
};

const choice = (phase) => ({
  type: jsPsychHtmlKeyboardResponse,
  stimulus: picture,
  prompt,
  choices: ["f", "j"],
  data: () => ({
    phase,
    size: variable("size"),
    darkness: variable("darkness"),
    correct_response: variable("key"),
  }),
  on_finish(data) {
    data.points = Number(data.response === data.correct_response);
  },
});

const feedback = {
  type: jsPsychHtmlKeyboardResponse,
  stimulus: picture,
  prompt() {
    const verdict = jsPsych.data.getLastTrialData().values()[0].points ? "Right" : "Wrong";
    return `<p>${verdict}: it is ${variable("key") === "j" ? "ripe" : "unripe"}.</p>`;
  },
  choices: "NO_KEYS",
  trial_duration: 700,
};

const blocks = (repetitions, timeline) => ({
  timeline,
  timeline_variables: berries,
  randomize_order: true,
  repetitions,
});

jsPsych.run([
  page("<p>Learn which berries are ripe. At first you will have to guess.</p>" + prompt),
  blocks(3, [fixation, choice("training"), feedback]),
  page("<p>Now the same again, but you will not be told the answers.</p>"),
  blocks(1, [fixation, choice("test")]),
]);
