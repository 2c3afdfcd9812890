"""Lab sessions in Chromium, with the real command and a real inlet."""

from contextlib import closing

import numpy as np
import polars as pl
import pytest

from tests.support.accounts import sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.browser_plants import PlantPlayer
from tests.support.browser_seeds import QUICK, ManualScreen, SeedPlayer, stored_trials
from tests.support.datasets import export
from tests.support.lab_sessions import LAB, admitted, start_in_lab
from tests.support.lsl import Recorder, free_port, marker_command
from tests.support.studies import make_study, query

BOX = {"left": "1", "right": "2", "up": "3", "down": "4", "confirm": "5"}


def enter(player, person):
    return player.open(f"{player.url}#token={person.token}").sees("lab_check")


def key(player, name):
    player.pause().page.keyboard.press(name)
    return player


def markers_are(player, state):
    player.until(f"document.querySelector('[data-markers={state}]') !== null")


def test_only_the_experimenter_ends_a_break_and_the_patch_marks_first_frames(
    engine, client, server, new_browser
):
    settings = {"fixation_ms": 50, "seed_ms": 50, "feedback_ms": 50}
    lab = {"keys": BOX, "photodiode": "bottom_left"}
    study = make_study(engine, task="seeds", settings=settings, lab=lab)
    person = admitted(start_in_lab(engine, client, study))
    player = enter(SeedPlayer(new_browser(), server, study), person)
    assert key(player, "2").page.locator(".lamps .pressed").all_inner_texts() == ["Right"]
    key(player, "c").sees("ready")
    for name in ("Enter", *BOX.values()):
        assert key(player, name).screen == "ready"
    assert player.page.locator("main").get_by_role("button").count() == 0
    key(player, "c").sees("interlude")

    screen = ManualScreen(player.page, refresh_hz=60)
    key(player, "c")
    screen.draw_until("fixation")
    frames = []
    for frame in range(10):
        lit = player.page.evaluate("getComputedStyle(photodiode).backgroundColor")
        frames.append((player.display, {"rgb(255, 255, 255)": 1, "rgb(0, 0, 0)": 0}[lit]))
        if frame == 8:
            chosen = player.page.locator(".answer").last.get_attribute("data-answer")
            player.page.keyboard.press("2")
        screen.draw(1)
    shown = [(name, lit) for name in ("fixation", "seed", "features") for lit in (1, 0, 0)]
    assert frames == [*shown, ("feedback", 1)]
    (trial,) = stored_trials(player, engine, 1)
    assert (trial["choice"], trial["input"], trial["synthetic"]) == (chosen, "keyboard", False)


@pytest.mark.slow
def test_the_patch_stops_blinking_in_a_tab_that_has_lost_its_session(
    engine, client, server, new_browser
):
    study = make_study(engine, task="seeds", lab={"photodiode": "bottom_left"})
    person = admitted(start_in_lab(engine, client, study))
    first = enter(SeedPlayer(new_browser(), server, study), person)
    first.until("photodiode.matches('.lit')")
    enter(SeedPlayer(first.browser, server, study), person)
    first.sees("other_tab").until("!photodiode.matches('.lit')")

    assert not first.page.evaluate(
        """() => new Promise((resolve) => {
            new MutationObserver(() => resolve(true)).observe(photodiode, {attributes: true});
            setTimeout(() => resolve(false), 1500);
        })"""
    )


@pytest.mark.slow
def test_a_participant_cannot_go_back_to_the_dashboard(engine, server, new_browser):
    player = SeedPlayer(new_browser(), server, make_study(engine, task="seeds"))
    page = sign_in_page(player.page, engine, server)
    page.goto(server + LAB)
    with page.expect_popup() as opened:
        page.get_by_role("button", name="Rehearse").click()
    opened.value.get_by_role("button", name="Continue").click()
    opened.value.locator("[data-screen=consent]").wait_for()
    opened.value.close()

    page.get_by_label("Subject code").fill("S07")
    page.get_by_role("button", name="Start the session").click()
    page.wait_for_url("**#lab")
    key(player.sees("lab_check").reads("signed out"), "c").sees("consent")
    page.go_back()
    page.wait_for_url("**/admin/sign-in?*")
    page.go_forward()
    key(player.sees("lab_check"), "c").sees("consent")


@pytest.mark.slow
def test_a_whole_session_reaches_an_inlet_as_its_export_says(engine, server, new_browser, tmp_path):
    port = free_port()
    lab = {"keys": BOX, "markers": True, "marker_port": port, "only": True}
    settings = QUICK | {"practice_trials": 0, "opacity_check_pairs": 0}
    study = make_study(engine, task="seeds", settings=settings, lab=lab)
    player = SeedPlayer(new_browser(), server, study)
    page = sign_in_page(player.page, engine, server)
    page.goto(server + LAB)
    assert_accessible(page)
    page.get_by_label("Subject code").fill("s07")
    page.get_by_role("button", name="Start the session").dblclick()
    page.wait_for_url("**#lab")
    player.sees("lab_check").reads(f"yoked markers {player.url} --port {port}")
    assert_accessible(page)

    with marker_command(player.url, port) as stream:
        markers_are(player, "unheard")
        key(player, "c").consent().read_instructions().answer_checks()
        key(player.sees("ready"), "c").sees("interlude")
        key(player, "c").sees("lab_hold")
        assert key(player, "c").screen == "lab_hold"
        with closing(Recorder(stream)) as recorder:
            markers_are(player, "recorded")
            key(player, "c").sees_display("features")
            key(player, "1").until("document.querySelector('.stage').dataset.trial == 1")
            player.sees_display("features")
            player.wait_for(lambda: len(marks(engine, "features")) == 2)
            markers_are(player.reload(), "recorded")
            waiting = "[data-display=features], [data-display=navigation], [data-screen]:has(.card)"
            while player.until(f"!!document.querySelector('{waiting}')"):
                if (screen := player.screen) == "questionnaire":
                    break
                name = "c" if screen != "trial" else "5" if page.locator(".moves").count() else "2"
                key(player, name).page.wait_for_timeout(100)
            taken = recorder.take_until("end/")
    page.locator("[name=age]").press_sequentially("25")
    assert page.locator("[name=age]").input_value() == "25", "the box's keys still type"
    player.fill_questionnaire().sees("exit_finished")
    assert not [each for each in player.stored() if each.startswith("token/")]
    assert query(engine, "SELECT count(*) FROM sessions") == [(1,)]

    (file,) = export(engine, tmp_path / "bids", format="bids", wait=False).glob("sub-*/beh/*.tsv")
    rows = pl.read_csv(file, separator="\t", null_values="n/a")[1:]  # The first break was unheard.
    assert sorted(text for text, *_ in taken) == sorted(rows["marker"])
    stamps = {text: stamp for text, stamp, _ in taken}
    # Wide enough for any load, but a reload takes far longer.
    assert np.ptp([stamps[text] - onset for text, onset in rows["marker", "onset"].rows()]) < 0.1
    names = ["trial", "fixation", "seed", "features", "response", "feedback"]
    assert [text.split("/")[0] for text, *_ in taken[:6]] == names
    twice = rows.filter(trial_index=1, trial_type="features")
    assert twice["run", "answered"].rows() == [(1, False), (2, True)]
    answers = rows.filter(trial_type="response")
    assert answers["trial_index"].to_list() == list(range(study.version.task.phase_ends()[-1]))
    asked = rows.filter("answered", pl.col("trial_type").is_in(["features", "navigation"]))
    assert np.allclose(answers["onset"] - asked["onset"], answers["response_time"], atol=1e-5)


def marks(engine, name):
    return query(engine, "SELECT * FROM events WHERE name = :name", name=f"mark_{name}")


@pytest.mark.slow
def test_plants_name_their_displays_and_wait_when_the_command_stops(
    engine, client, server, new_browser
):
    port = free_port()
    lab = {"keys": BOX, "markers": True, "marker_port": port, "experimenter_ends_breaks": False}
    study = make_study(engine, settings={"feedback_ms": 0}, lab=lab)
    person = admitted(start_in_lab(engine, client, study))
    player = enter(PlantPlayer(new_browser(), server, study), person)

    def answer():
        player.question()
        key(key(player, "3"), "5")

    with marker_command(player.url, port) as stream, closing(Recorder(stream)) as recorder:
        markers_are(player, "recorded")
        key(key(player, "c").sees("ready"), "5")
        answer()
        names = [text.split("/")[0] for text, *_ in recorder.take_until("plant/trial=1")]
        assert names == ["trial", "plant", "response", "feedback", "trial", "plant"]
        tries = []
        player.page.on("websocket", lambda line: tries.append(line))
    player.wait_for(lambda: tries)
    answer()
    player.sees("lab_hold").press("lab_without_markers")
    answer()
    assert player.question()["index"] == 3
    player.wait_for(lambda: len(marks(engine, "response")) == 3)
    assert sorted(row.value for row in marks(engine, "response")) == [0, 0, 1]
