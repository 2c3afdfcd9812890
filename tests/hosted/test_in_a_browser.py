"""Unedited jsPsych experiments, and other pages, in the frame."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.hosted.timelines import THREE, media, problems, stored, timeline
from tests.support.accounts import sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.browser_lab import prolific_link
from tests.support.dashboard import STUDY
from tests.support.experiments import CODES, PACKAGES, experiment, make_hosted
from tests.support.hosted import Visitor
from tests.support.studies import catch_up, query
from yoked.jobs.upkeep import search_for_overlooked
from yoked.resources import EXAMPLES_DIR
from yoked.web.participant import experiment as experiment_routes

slow = pytest.mark.slow
HERE = Path(__file__).parent
PLUGINS = (
    "preload",
    "fullscreen",
    "instructions",
    "html-button-response",
    "html-slider-response",
    "image-keyboard-response",
    "audio-keyboard-response",
    "canvas-keyboard-response",
    "survey-text",
    "survey-likert",
    "survey-multi-choice",
    "call-function",
)


@pytest.mark.parametrize("major", [8, pytest.param(7, marks=slow)])
def test_an_experiment_of_thirteen_plugins_runs_unedited(engine, server, new_browser, major):
    style = "<style>@font-face {font-family: Own; src: url(own.woff2)} #box {width: 70px}</style>"
    files = experiment((HERE / "every_plugin.js").read_text(), *PLUGINS, major=major, head=style)
    study = make_hosted(
        engine,
        files | media() | {"part.mjs": "export default 'imported';"},
        settings={"conditions": ["easy"], "points_column": "won"},
        recruiter={"name": "prolific", "codes": CODES},
    )
    visitor = Visitor(new_browser(), server, study, link=prolific_link()).enter()
    frame, page = visitor.frame, visitor.page
    frame.get_by_role("button", name="Continue").click()
    frame.get_by_role("button", name="Next").wait_for()

    # In full screen, withdrawing is still at hand, and gives the keyboard back.
    frame.get_by_role("button", name="Withdraw").click()
    visitor.press("withdraw_cancel").until("document.activeElement.tagName === 'IFRAME'")
    visitor.answer("Welcome", "ArrowRight")
    frame.get_by_role("button", name="Right").click()
    visitor.wait_for(lambda: len(stored(engine)) == 4)
    frame.locator("#jspsych-html-slider-response-next").click()
    for words in ("Picture", "Sound", "Canvas"):
        visitor.answer(words, "f")
    frame.get_by_role("textbox").fill('Naïve, "quoted" 🌱')
    page.keyboard.press("Enter")
    for option in ("High", "Tea"):
        frame.get_by_text(option).click()
        frame.get_by_role("button", name="Continue").click()
    for words, key in (("Round 0", "f"), ("Round 1", "j"), ("Only if easy", "j")):
        visitor.answer(words, key)
    assert visitor.sees("exit_finished").code == "DONE"

    rows, [session] = stored(engine), query(engine, "SELECT * FROM sessions")
    assert {row["trial_type"] for row in rows} == {*PLUGINS, "html-keyboard-response"}
    assert len(rows) == 15
    assert rows[0]["success"]
    assert [row["response"] for row in rows[3:11]] == [
        1, 50, "f", "f", "f", {"Q0": 'Naïve, "quoted" 🌱'}, {"Q0": 1}, {"Q0": "Tea"}
    ]  # fmt: skip
    seen = rows[-1]["value"]
    assert "5f1a" not in json.dumps(seen)
    told = {"condition": "easy", "seed": str(session.seed), "participant": session.participant}
    assert seen.pop("variables") == told | {"run": "1"}
    seen.pop("surroundings")
    assert seen == {
        "box": 70, "picture": 40, "red": 255, "font": "loaded", "module": "imported",
        "kept": "1 a=2", "fullScreen": True, "seed": session.seed,
    }  # fmt: skip
    assert (session.points, problems(engine)) == (2, [])
    assert query(engine, "SELECT * FROM events WHERE name = 'focus_lost'") == []


@slow
def test_withdrawing_ends_the_experiment_and_cancelling_gives_the_keyboard_back(
    engine, server, new_browser
):
    visitor = Visitor(new_browser(), server, make_hosted(engine, timeline(THREE))).enter()
    visitor.frame.get_by_text("One").wait_for()
    visitor.button("withdraw").click()
    visitor.press("withdraw_cancel").until("document.activeElement.tagName === 'IFRAME'")
    visitor.answer("One", "Enter").frame.get_by_text("Two").wait_for()
    visitor.page.locator(".bar .notice").click()
    visitor.until("document.activeElement.tagName === 'IFRAME'")
    visitor.answer("Two", "b").wait_for(lambda: len(stored(engine)) == 2)
    assert [row["response"].lower() for row in stored(engine)] == ["enter", "b"]
    visitor.button("withdraw").click()
    visitor.press("withdraw_confirm").sees("exit_withdrawn")
    assert (stored(engine), visitor.page.locator("iframe").count()) == ([], 0)


@slow
def test_a_preloaded_picture_is_shown_without_the_network(engine, server, new_browser, monkeypatch):
    served, serve = [], experiment_routes._file
    monkeypatch.setattr(
        experiment_routes, "_file", lambda name, *rest: served.append(name) or serve(name, *rest)
    )
    trials = """{type: jsPsychPreload, images: ['img/Red dot.png']}, say('Wait'),
        {type: jsPsychImageKeyboardResponse, stimulus: 'img/Red dot.png', prompt: '<p>One</p>'},
        say('<img src="img/Red dot.png"><p>Two</p>')"""
    files = timeline(trials, "", "preload", "image-keyboard-response") | media()
    visitor = Visitor(new_browser(), server, make_hosted(engine, files)).enter()
    visitor.frame.get_by_text("Wait").wait_for()
    visitor.page.request_gc()
    visitor.answer("Wait", "a").answer("One", "a").answer("Two", "a").sees("exit_finished")
    assert served.count("img/Red dot.png") == 1


@slow
def test_any_page_can_record_and_finish(engine, server, new_browser):
    second = """<script>
        const loop = {name: "loop"}; loop.self = loop;
        yoked.record({group: yoked.condition, loop, set: new Set([1]), cut: "\\ud83d", big: 1n});
        yoked.record({kept: 1, film: '"🌱x'.repeat(5e5), ratio: -1 / 0, fault: new Error("No")});
        yoked.finish();
    </script>"""
    files = {
        "index.html": "<script>yoked.record({page: 1}); location = 'b.html'</script>",
        "b.html": second,
    }
    visitor, sizes = Visitor(new_browser(), server, make_hosted(engine, files)), []
    visitor.browser.on("request", lambda sent: sizes.append(len(sent.post_data_buffer or "")))
    visitor.enter().sees("exit_finished")
    further = [row["continued"] for row in stored(engine)[3:]]
    assert {each["trial_index"] for each in further} == {2}
    assert json.loads("".join(each["text"] for each in further)) == {"film": '"🌱x' * 500_000}
    assert 500_000 < max(sizes) < 1_500_000
    assert stored(engine)[:3] == [
        {"page": 1},
        {
            "group": "all",
            "loop": {"name": "loop", "self": "(circular)"},
            "set": [1],
            "cut": "�",
            "big": "1",
        },
        {"kept": 1, "ratio": "-Infinity", "fault": "Error: No"},
    ]
    assert problems(engine) == [("unfit_data", "A trial of over 1 MB takes further rows.")]


@slow
def test_from_the_examples_folder_to_a_live_twin(engine, server, new_browser, tmp_path):
    """As the manual has it, but with jsPsych in the folder, and with no pauses."""

    def local(found):
        package = PACKAGES / re.sub(r"@[\d.]+", "", found[1])
        source = package if package.suffix else package / "dist/index.browser.min.js"
        (folder / (name := package.stem + source.suffix)).write_bytes(source.read_bytes())
        return name

    (folder := tmp_path / "berries").mkdir()
    for file in (EXAMPLES_DIR / "jspsych-categories/experiment").iterdir():
        text = re.sub(r"trial_duration: \d+", "trial_duration: 1", file.read_text())
        (folder / file.name).write_text(re.sub(r'https://unpkg.com/([^"]+)', local, text))
    page = new_browser().new_page()
    sign_in_page(page, engine, server)
    page.goto(f"{server}/admin/new-study")
    page.get_by_label("Your own jsPsych experiment").check()
    page.get_by_label("Title").fill("Berries")
    page.get_by_label("Name in the link").fill("study")
    page.get_by_role("button", name="Create the draft").click()
    page.get_by_label("Folder").set_input_files(folder)
    page.get_by_role("button", name="Upload").dblclick()
    with page.expect_popup() as opened:
        page.get_by_role("button", name="Open a preview").click()
    preview = opened.value
    for screen in ("consent", "ready"):
        preview.keyboard.press("Shift")
        preview.locator(f"[data-screen={screen}] .primary").click()
    asking = "() => jsPsych.getCurrentTrial()?.choices !== 'NO_KEYS' && jsPsych.data.get().count()"
    preview.frame_locator("iframe").get_by_text("Press the space bar").wait_for()
    for index, key in enumerate([" ", *"fjj" * 12, " ", *"fj" * 6]):
        shown = (
            0
            if not index
            else 3 * index - 1
            if index <= 36
            else 109
            if index == 37
            else 2 * index + 35
        )
        preview.frames[1].wait_for_function(f"() => ({asking})() === {shown}")
        preview.keyboard.press(key)
    preview.locator("[data-screen=questionnaire]").wait_for()

    page.get_by_role("link", name="Pick the columns").click()
    assert_accessible(page)
    page.get_by_role("button", name="Save the map").click()
    expect(page.locator("#map")).to_contain_text("Models are shown size, darkness, and the answer")
    expect(page.locator("#map")).to_contain_text("36 in training, 12 in test")
    assert_accessible(page)
    search_for_overlooked(engine)
    catch_up(engine)
    page.goto(f"{server}{STUDY}/sessions/1")
    expect(page.locator("svg.marks, .vega-embed svg, figure svg").first).to_contain_text(
        "Live twin"
    )
