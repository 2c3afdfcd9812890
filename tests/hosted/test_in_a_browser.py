"""Unedited jsPsych experiments, and other pages, in the frame."""

import json
import re
import wave
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import pytest
from fastapi import FastAPI, Request, Response
from PIL import Image
from playwright.sync_api import expect

from tests.support.accounts import sign_in_page
from tests.support.browser import LAPTOP, PATIENCE_MS
from tests.support.browser_axe import assert_accessible
from tests.support.browser_lab import prolific_link
from tests.support.dashboard import STUDY
from tests.support.experiments import CODES, PACKAGES, experiment, library, make_hosted
from tests.support.hosted import Visitor
from tests.support.rig import wait_until
from tests.support.server import serving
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
SAYING = "const say = (stimulus, more) => ({type: jsPsychHtmlKeyboardResponse, stimulus, ...more});"


def timeline(trials, options="", *plugins, **more):
    return experiment(
        f"{SAYING} const jsPsych = initJsPsych({options}); jsPsych.run([{trials}]);",
        *plugins,
        **more,
    )


THREE = "say('One'), say('Two'), say('Three')"


@pytest.fixture
def faulty_browser(chromium):
    """For experiments whose errors are the point."""
    context = chromium.new_context(**LAPTOP)
    context.set_default_timeout(PATIENCE_MS)
    yield context
    context.close()


@pytest.fixture
def other_host():
    """A second server, which stands for a CDN. It notes what it is asked."""
    app, asked = FastAPI(), []

    @app.get("/{path:path}")
    def give(path: str, request: Request):
        asked.append((path, dict(request.headers)))
        files = library(8, "html-keyboard-response")[0]
        return Response(files.get(path, b""), media_type="text/javascript")

    with serving(lambda _url: app) as url:
        yield url, asked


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


def test_the_experiment_can_reach_nothing_of_ours(engine, server, faulty_browser):
    study = make_hosted(engine, {"index.html": (HERE / "prying.html").read_text()})
    dashboard = faulty_browser.new_page()
    sign_in_page(dashboard, engine, server)
    answered = []
    faulty_browser.on("response", lambda response: answered.append(response.url))
    visitor = Visitor(faulty_browser, server, study).enter()
    [found] = visitor.wait_for(lambda: stored(engine))
    assert found.pop("own file") == "reached"
    assert found.pop("origin") == "null"
    assert len(found) == 14
    assert set(found.values()) == {"refused"}
    assert not [url for url in answered if "prying" in url]

    # Not by going there in the frame either.
    address = visitor.page.frames[1].url
    visitor.page.frames[1].evaluate("() => void (location = '/admin?prying')")
    visitor.sees("crashed")
    assert not [url for url in answered if "prying" in url]

    dashboard.goto(address)
    alone = json.loads(dashboard.locator("output:not(:empty)").inner_text())
    # With no frame around it, its parent is itself.
    assert (alone.pop("origin"), alone.pop("own file"), alone.pop("parent's page")) == (
        "null", "reached", "reached"
    )  # fmt: skip
    assert set(alone.values()) == {"refused"}
    assert not [url for url in answered if "prying" in url]


@slow
def test_the_code_waits_for_trials_that_were_made_offline(engine, server, new_browser):
    visitor = Visitor(new_browser(), server, make_hosted(engine, timeline(THREE))).enter()
    visitor.answer("One", "a").wait_for(lambda: stored(engine))
    visitor.go_offline()
    visitor.answer("Two", "b").answer("Three", "c").sees("saving")
    assert (visitor.code, len(stored(engine))) == (None, 1)
    visitor.page.on("dialog", lambda dialog: dialog.accept())
    visitor.page.close()
    visitor.go_online()
    assert (
        Visitor(visitor.browser, server, visitor.study)
        .open()
        .say_same_person()
        .sees("exit_finished")
    )
    assert [row["response"] for row in stored(engine)] == ["a", "b", "c"]


@slow
def test_trials_that_a_restore_lost_are_sent_again(engine, server, new_browser):
    visitor = Visitor(new_browser(), server, make_hosted(engine, timeline(THREE))).enter()
    visitor.answer("One", "a").wait_for(lambda: stored(engine))
    query(engine, "DELETE FROM trials; UPDATE sessions SET trials_stored = 0, trials_reached = 0")
    visitor.answer("Two", "b").answer("Three", "c").sees("exit_finished")
    assert [row["response"] for row in stored(engine)] == ["a", "b", "c"]


@slow
@pytest.mark.parametrize("may_restart", [False, True])
def test_a_reload(engine, server, new_browser, may_restart):
    study = make_hosted(engine, timeline(THREE), settings={"may_restart": may_restart})
    visitor = Visitor(new_browser(), server, study).enter().answer("One", "a")
    visitor.frame.get_by_text("Two").wait_for()
    visitor.page.on("dialog", lambda dialog: dialog.accept())
    visitor.reload().say_same_person()
    if not may_restart:
        assert visitor.sees("no_restart").code is None
        assert len(stored(engine)) == 1
        return
    visitor.reads("it will begin again").start()
    visitor.answer("One", "b").answer("Two", "c").answer("Three", "d").sees("exit_finished")
    runs = query(engine, "SELECT data->>'run' FROM trials ORDER BY trial_index")
    assert [(run, row["response"]) for (run,), row in zip(runs, stored(engine), strict=True)] == [
        ("1", "a"), ("2", "b"), ("2", "c"), ("2", "d")
    ]  # fmt: skip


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
@pytest.mark.parametrize("major", [7, 8])
def test_a_crash_is_recorded_and_has_a_way_out(engine, server, faulty_browser, major):
    files = timeline(
        "say('One', {on_finish: broken}), say('Two')",
        major=major,
        head='<script src="own.js"></script>',
    )
    study = make_hosted(engine, files | {"own.js": "function broken() {\n  nothing();\n}"})
    visitor = Visitor(faulty_browser, server, study).enter().answer("One", "a")
    if major == 7:  # Its timeline only hangs, which the page cannot tell from a long trial.
        visitor.press("trouble_leave")
    assert visitor.sees("crashed").code is None
    visitor.wait_for(lambda: len(problems(engine)) == 2)
    assert problems(engine)[0] == (
        "script_error",
        "ReferenceError: nothing is not defined (own.js:2:3)",
    )
    assert (problems(engine)[1].name, stored(engine)[0]["response"]) == ("crashed", "a")


@slow
def test_a_preview_shows_what_is_missing_or_blocked(engine, server, faulty_browser, other_host):
    url, asked = other_host
    early = f"<script>new Image().src = 'gone.png'; fetch('{url}/save?who=me')</script>"
    make_hosted(
        engine, timeline("say('<img src=\"img/lost.png\">One')", head=early), status="draft"
    )
    dashboard = faulty_browser.new_page()
    sign_in_page(dashboard, engine, server)
    dashboard.goto(f"{server}{STUDY}/experiment")
    with dashboard.expect_popup() as opened:
        dashboard.get_by_role("button", name="Open a preview").click()
    preview = opened.value
    for screen in ("consent", "ready"):
        preview.keyboard.press("Shift")
        preview.locator(f"[data-screen={screen}] .primary").click()
    for words in (
        "missing file: gone.png",
        "missing file: img/lost.png",
        f"blocked request: {url}/save",
    ):
        expect(preview.locator(".experiment-problems")).to_contain_text(words)
    wait_until(lambda: len(problems(engine)) >= 4)
    dashboard.reload()
    expect(dashboard.locator("#problems")).to_contain_text("img/lost.png")
    assert (asked, "who=me" in str(problems(engine))) == ([], False)


@slow
def test_an_allowed_host_gives_jspsych_and_learns_of_no_recruiter(
    engine, server, new_browser, other_host
):
    url, asked = other_host
    page = timeline("say('One')")["index.html"].replace('src="lib', f'src="{url}/lib')
    study = make_hosted(
        engine,
        {"index.html": page, "lib/jspsych.css": ""},
        settings={"hosts": [url]},
        recruiter={"name": "prolific", "codes": CODES},
    )
    Visitor(new_browser(), server, study, link=prolific_link()).enter().answer("One", "a").sees(
        "exit_finished"
    )
    assert [{"referer", "cookie"} & headers.keys() for _, headers in asked] == [set(), set()]


@slow
@pytest.mark.parametrize("line", ["window.yoked?.attach(jsPsych);", ""])
def test_a_bundle_needs_its_one_line_and_says_so(engine, server, faulty_browser, line):
    files = library(8, "html-keyboard-response")[0]
    inside = b";\n".join(
        [files["lib/jspsych.js"], files["lib/html-keyboard-response.js"], b""]
    ).decode()
    bundle = f"{inside}{SAYING} const jsPsych = initJsPsych(); {line} jsPsych.run([say('One')]);"
    files = {"index.html": '<script type="module" src="main.js"></script>', "main.js": bundle}
    visitor = Visitor(faulty_browser, server, make_hosted(engine, files)).enter()
    if line:
        visitor.answer("One", "a").sees("exit_finished")
        assert [row["response"] for row in stored(engine)] == ["a"]
    else:
        assert visitor.sees("crashed").code == "UNSUITABLE_DEVICE"
        visitor.wait_for(lambda: problems(engine))
        assert "window.yoked?.attach(jsPsych);" in problems(engine)[0].detail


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
def test_a_second_tab_leaves_the_experiment_running(engine, server, new_browser):
    visitor = Visitor(new_browser(), server, make_hosted(engine, timeline(THREE))).enter()
    visitor.answer("One", "a").wait_for(lambda: stored(engine))
    second = Visitor(visitor.browser, server, visitor.study).open().say_same_person()
    assert second.sees("kept_in_other_tab").code is None
    visitor.page.bring_to_front()
    visitor.answer("Two", "b").answer("Three", "c").sees("exit_finished")
    assert [row["response"] for row in stored(engine)] == ["a", "b", "c"]


@slow
@pytest.mark.parametrize(
    ("trials", "options", "points"),
    [
        (
            """say('One', {data: {won: 1}}), say('Two'), say('Thanks', {choices: 'NO_KEYS',
            on_start() { jsPsych.data.get().values()[0].won = 5 }})""",
            "",
            5,
        ),
        (
            "say('One'), say('Two')",
            "{on_finish() { jsPsych.data.addProperties({won: 7}); setTimeout(() => {}, 1) }}",
            7,
        ),
    ],
    ids=["before a last page", "a total before a timer"],
)
def test_points_that_are_set_after_their_trial_are_paid(
    engine, server, new_browser, trials, options, points
):
    study = make_hosted(engine, timeline(trials, options), settings={"points_column": "won"})
    visitor = Visitor(new_browser(), server, study).enter().answer("One", "a").answer("Two", "b")
    visitor.press("ending_continue").sees("exit_finished")
    assert stored(engine)[-1]["trial_type"] == "late-changes"
    assert query(engine, "SELECT points FROM sessions") == [(points,)]


@slow
@pytest.mark.parametrize("ending", ["redirect", "thanks", "closed", "late"])
def test_the_usual_endings_lead_to_the_code(engine, server, faulty_browser, other_host, ending):
    url, asked = other_host
    files = {
        "redirect": timeline("say('One')", f"{{on_finish() {{ location = '{url}/done' }}}}"),
        "thanks": timeline("say('One'), say('Thanks', {choices: 'NO_KEYS'})", major=7),
        "closed": timeline("say('One'), say('Thanks', {choices: 'NO_KEYS'})"),
        "late": timeline("say('One')", "{on_finish: () => jsPsych.data.addProperties({bonus: 3})}"),
    }[ending]
    visitor = Visitor(faulty_browser, server, make_hosted(engine, files)).enter().answer("One", "a")
    if ending == "thanks":
        visitor.press("ending_continue")
    if ending == "closed":
        visitor.wait_for(lambda: any("last-page" in key for key in visitor.stored()))
        visitor.page.on("dialog", lambda dialog: dialog.accept())
        visitor.reload().say_same_person()
    assert (visitor.sees("exit_finished").code, asked) == ("DONE", [])
    late = [{"trial_type": "late-changes", "changes": {"bonus": 3}}] * (ending == "late")
    assert (stored(engine)[0]["response"], stored(engine)[1:]) == ("a", late)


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
