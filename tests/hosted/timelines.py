"""Small jsPsych experiments, and what they leave on the server."""

import json
import re
import wave
from base64 import b64decode
from io import BytesIO

from PIL import Image

from tests.support.experiments import experiment, library
from tests.support.studies import query

SAYING = "const say = (stimulus, more) => ({type: jsPsychHtmlKeyboardResponse, stimulus, ...more});"
THREE = "say('One'), say('Two'), say('Three')"


def timeline(trials, options="", *plugins, **more):
    return experiment(
        f"{SAYING} const jsPsych = initJsPsych({options}); jsPsych.run([{trials}]);",
        *plugins,
        **more,
    )


def stored(engine):
    rows = query(engine, "SELECT data FROM trials ORDER BY session_id, trial_index")
    return [json.loads(row.data["data"]) for row in rows]


def problems(engine):
    return query(engine, "SELECT name, detail FROM events WHERE detail IS NOT NULL ORDER BY number")


def media():
    Image.new("RGB", (40, 30), "red").save(picture := BytesIO(), "PNG")
    with wave.open(sound := BytesIO(), "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(400))
    font = b64decode(re.search(rb"base64,([^)]+)", library(8)[0]["lib/jspsych.css"])[1])
    return {"img/Red dot.png": picture.getvalue(), "tone.wav": sound.getvalue(), "own.woff2": font}
