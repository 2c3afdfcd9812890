// An ordinary experiment, for jsPsych 7 and 8 alike. Its last trial records what it found.
const jsPsych = initJsPsych({ show_progress_bar: true });
const seen = {};
let round = 0;
localStorage.setItem("visits", 1);
document.cookie = "a=2; path=/";

jsPsych.run([
  { type: jsPsychPreload, auto_preload: true },
  { type: jsPsychFullscreen, delay_after: 0 },
  { type: jsPsychInstructions, pages: ["<p>Welcome</p>"], show_clickable_nav: true },
  {
    type: jsPsychHtmlButtonResponse,
    stimulus: '<div id="box" style="height: 20px"></div><img id="dot" src="img/red dot.png">',
    choices: ["Left", "Right"],
    on_load() {
      seen.box = document.getElementById("box").offsetWidth;
      document.getElementById("dot").onload = ({ target }) => (seen.picture = target.width);
    },
  },
  { type: jsPsychHtmlSliderResponse, stimulus: "How much?" },
  { type: jsPsychImageKeyboardResponse, stimulus: "img/Red dot.png", prompt: "<p>Picture</p>" },
  { type: jsPsychAudioKeyboardResponse, stimulus: "tone.wav", prompt: "<p>Sound</p>" },
  {
    type: jsPsychCanvasKeyboardResponse,
    prompt: "<p>Canvas</p>",
    canvas_size: [50, 50],
    stimulus(canvas) {
      const picture = new Image();
      picture.src = "img/Red dot.png";
      picture.onload = () => {
        canvas.getContext("2d").drawImage(picture, 0, 0);
        seen.red = canvas.getContext("2d").getImageData(1, 1, 1, 1).data[0];
      };
    },
  },
  { type: jsPsychSurveyText, questions: [{ prompt: "Anything?" }] },
  { type: jsPsychSurveyLikert, questions: [{ prompt: "Mood?", labels: ["Low", "High"] }] },
  { type: jsPsychSurveyMultiChoice, questions: [{ prompt: "Drink?", options: ["Milk", "Tea"] }] },
  {
    timeline: [
      {
        type: jsPsychHtmlKeyboardResponse,
        stimulus: () => `<p>Round ${round++}</p>`,
        on_finish: (data) => (data.won = data.response === "j"),
      },
    ],
    loop_function: (data) => !data.values()[0].won,
  },
  ...["easy", "hard"].map((name) => ({
    timeline: [{ type: jsPsychHtmlKeyboardResponse, stimulus: `Only if ${name}`, data: { won: 1 } }],
    conditional_function: () => jsPsych.data.getURLVariable("condition") === name,
  })),
  {
    type: jsPsychCallFunction,
    async: true,
    func: async (done) =>
      done({
        ...seen,
        font: (await document.fonts.load("12px Own"))[0].status,
        module: (await import("./part.mjs")).default,
        kept: `${localStorage.getItem("visits")} ${document.cookie}`,
        fullScreen: Boolean(document.fullscreenElement),
        seed: yoked.seed,
        variables: jsPsych.data.urlVariables(),
        surroundings: [location.href, document.referrer, window.name, [...location.ancestorOrigins]],
      }),
  },
]);
