"""People can see and understand what the page asks of them."""

import numpy as np

from tests.support.browser import TABLET
from tests.support.browser_lab import SHORT_TRIALS
from tests.support.browser_seeds import PRACTICE_PAIRS, QUICK, SeedPlayer
from tests.support.studies import Person, catch_up, make_study

LOW_WINDOW = {"viewport": {"width": 1280, "height": 600}}


def test_the_screen_check_teaches_its_word_and_a_tablet_is_told_of_no_key(
    engine, server, new_browser
):
    settings = {"opacity_check_pairs": 1, "opacity_check_mistakes": 0, "response_limit_ms": 1000}
    study = make_study(engine, task="seeds", short=False, settings=settings)
    player = SeedPlayer(new_browser(**TABLET), server, study).open().consent()
    player.sees("opacity_check").reads("Fainter").reads("Brighter").go_on()

    player.judge_pair(rightly=False)
    player.reads("Not that one")
    for _ in range(PRACTICE_PAIRS + 1):
        brighter = int(np.argmax(player.sees_display("pair").opacities()))
        player.page.locator(".pair svg").nth(brighter).tap()
        player.until("document.querySelector('.pair') === null")

    words = ""
    player.sees("instructions")
    while player.screen == "instructions":
        words += player.page.inner_text("main")
        player.go_on()
    words += player.sees("practice_start").page.inner_text("main")
    assert "You have 1 second to" in words
    assert "The game takes about 23 minutes." in words
    assert "Tap your answer" in words
    assert not {"Press", "keys", "Enter"} & set(words.split())


def test_a_studys_own_words_stand_on_a_tablet_too(seated):
    player = seated(device=TABLET, texts={"training_page": "Wachsen oder sterben?"})

    player.reads("Wachsen oder sterben?")

    assert not player.page.locator("kbd:visible").count()


def test_a_break_in_navigation_is_offered_as_a_break(seated):
    player = seated(settings=QUICK | {"block_trials": 2}, answered=9)
    player.reads("Your turn to plant").question()

    player.go_on().reads("Take a short break").reads("go on planting")


def test_the_plant_task_offers_its_rests(lab):
    player = lab.open_study(short=False, settings={"rests_per_phase": 1}).player(at=59)

    player.reads("← → for small steps").play(1).reads("Take a short rest")

    assert player.question()["index"] == 60


def test_someone_turned_away_is_told_which_devices_would_do(lab):
    visitor = lab.open_study(devices=["tablet", "phone"]).visitor().open()

    visitor.sees("exit_unsuitable_device").reads("open the same link on a tablet or a phone")

    assert "computer" not in visitor.page.inner_text("main")


def test_the_marked_question_and_the_code_are_in_view_in_a_low_window(lab):
    lab.open_study(debrief="\n\n".join(["We wanted to know how people learn. " * 8] * 4))
    player = lab.visitor(**LOW_WINDOW).open().consent().read_instructions().practise().sees("check")
    *others, last = lab.study.version.task.checks
    for check in others:
        player.pick(check.key, check.correct)
    player.pick(last.key, next(each for each in last.options if each != last.correct))
    player.press("check_submit").reads("Not quite")
    assert player.in_view(".problem:not(:empty)")

    finisher = lab.player(at=SHORT_TRIALS - 1, **LOW_WINDOW).play(1).fill_questionnaire()
    assert finisher.sees("exit_finished").in_view(".way-back code")


def test_the_twins_chart_marks_phases_and_has_no_line_where_the_twin_did_not_play(
    engine, client, server, new_browser
):
    study = make_study(engine, task="seeds", short=False, settings={"second_test_repetitions": 2})
    person = Person(client, study).start()
    test_1_end = study.version.task.phase_ends()[1]
    for index, response in enumerate(person.responses):
        if test_1_end - 4 <= index < test_1_end:
            response |= {"choice": None, "rt_ms": None}
    person.play().finish().raise_for_status()
    catch_up(engine)
    player = SeedPlayer(new_browser(), server, study)
    player.open(f"{player.url}#token={person.token}").press("twin_meet")

    player.reads("Planting, which your twin did not do")
    lines = player.page.locator("polyline.person").evaluate_all(
        "(lines) => lines.map((line) => [...line.points].map(({x, y}) => [x, y]))"
    )
    assert [len(line) for line in lines] == [13, 5, 5]
    assert lines[1][-1][1] < 232, "four misses at the end are not a point of their own"
