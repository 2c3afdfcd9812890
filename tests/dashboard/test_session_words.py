"""The session page, for someone who has not read a paper."""

import pytest
from bs4 import BeautifulSoup

from tests.support.dashboard import session_url
from tests.support.studies import Person, catch_up, make_study
from yoked.analysis.panels import session_panels
from yoked.analysis.people import assess
from yoked.analysis.players import finisher
from yoked.studies.validation import bind_task, parse_spec


def task_of(name):
    return bind_task(parse_spec({"slug": "study", "title": "Study", "task": name}))


@pytest.mark.parametrize(("name", "condition"), [("plants", "near"), ("seeds", "same")])
def test_every_rate_has_an_interval_round_its_own_value_after_every_phase(name, condition):
    task = task_of(name)
    whole = finisher(task, condition, 3, quickly=False)
    for trials in (0, *task.phase_ends()):
        session = whole.first(trials)
        measures, found = task.summarise(session).measures, task.intervals(session)
        rates = {
            measure: value
            for measure, value in measures.items()
            if isinstance(value, float) and not measure.endswith(("_ms", "_kappa"))
        }
        assert {measure: each.value for measure, each in found.items()} == pytest.approx(
            rates, abs=1e-4
        )
        assert all(each.low - 1e-9 <= each.value <= each.high + 1e-9 for each in found.values())
    assert len(found) > 5


@pytest.mark.parametrize(
    ("name", "condition", "terms", "reason"),
    [
        ("plants", "near", {"Tasks A and B", "The rule", "Twin"}, "live twin has no line yet"),
        ("seeds", "same", {"The two seeds", "Pass", "Replay twin"}, "and linear twins have no"),
    ],
)
def test_the_first_panel_explains_its_words_and_says_why_it_is_empty(
    name, condition, terms, reason
):
    task = task_of(name)
    session = finisher(task, condition, 3, quickly=False).first(0)
    person = assess(task, session, finished=False)
    first = session_panels(task, session, person, task.twins({}))[0]
    assert first.note.startswith("This person is learning")
    assert terms <= {term.name for term in first.terms}
    assert reason in first.note
    assert "not answered a trial" in first.waiting_for


def test_the_measures_and_the_settings_explain_the_tasks_words(engine, client, signed_in):
    person = Person(client, make_study(engine, task="plants")).complete()
    catch_up(engine)
    viewer = signed_in("viewer")
    for url, fold, expected in (
        (session_url(person, engine), "#measure-terms", {"As seen", "Published protocol"}),
        ("/admin/studies/study/settings", "#design-terms", {"Tasks A and B", "The rule"}),
    ):
        page = BeautifulSoup(viewer.get(url).text, "html.parser")
        assert expected <= {name.text for name in page.select(f"{fold} dt")}


def test_the_table_gives_intervals_and_the_replay_twins_passes(engine, client, signed_in):
    person = Person(client, make_study(engine, task="seeds")).complete()
    catch_up(engine)
    page = signed_in("viewer").get(session_url(person, engine))
    card = BeautifulSoup(page.text, "html.parser").select_one("#measures")
    assert "Replay twin (Menghi et al.)trained over ten passes" in card.thead.text
    assert "mean over all those passes" in card.select_one("#measure-terms").text
    rows = [row for row in card.tbody.select("tr") if row.th.contents[0].endswith("accuracy")]
    assert rows
    assert all(row.td.select_one(".interval") or row.td.text == "–" for row in rows)
