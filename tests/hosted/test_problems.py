"""What goes wrong in an uploaded experiment is recorded, and has a way out."""

import pytest
from playwright.sync_api import expect

from tests.hosted.timelines import SAYING, problems, stored, timeline
from tests.support.accounts import sign_in_page
from tests.support.dashboard import STUDY
from tests.support.experiments import library, make_hosted
from tests.support.hosted import Visitor
from tests.support.rig import wait_until

slow = pytest.mark.slow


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
