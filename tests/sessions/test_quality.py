import pytest

from tests.support.studies import Person, catch_up, make_study, query


def flags_after(engine, client, change=lambda trial: {}, *, device=None, before_finishing=None):
    person = Person(client, make_study(engine, short=False))
    person.consent(device=device or {})
    person.start()
    for index, trial in enumerate(person.responses):
        trial |= {"rt_ms": 900 + index % 7 * 200, "onset_ms": 3000 * index, "input": "keyboard"}
        trial |= change(trial)
    person.play()
    if before_finishing:
        before_finishing(person)
    person.finish()
    catch_up(engine)
    [row] = query(engine, "SELECT flags FROM assessments")
    return {flag["name"]: flag["evidence"] for flag in row.flags}


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        (lambda trial: {}, None),
        (lambda trial: {"synthetic": True, "input": "assistive"}, None),
        (lambda trial: {"synthetic": True}, "synthetic_events"),
        (lambda trial: {"tab_hidden": trial["trial_index"] == 5}, "hidden_tab"),
        (lambda trial: {"focus_lost": trial["trial_index"] == 5}, "focus_lost"),
        (lambda trial: {"shown_twice": trial["trial_index"] == 5}, "shown_twice"),
        (lambda trial: {"rt_ms": 80}, "too_fast"),
        (lambda trial: {"rt_ms": 1000}, "mechanical_timing"),
        (lambda trial: {"onset_ms": 4e5 * (trial["trial_index"] > 9)}, "long_gap"),
    ],
)
def test_each_doubt_raises_its_own_flag(engine, client, change, flag):
    assert list(flags_after(engine, client, change)) == ([flag] if flag else [])


def test_an_automated_browser_is_flagged(engine, client):
    assert list(flags_after(engine, client, device={"automated": True})) == ["automation"]


@pytest.mark.parametrize(("trial_index", "flags"), [(7, ["hidden_tab"]), (None, [])])
def test_a_tab_hidden_during_feedback_is_flagged_but_not_in_a_break(
    engine, client, trial_index, flags
):
    event = {"run": 1, "number": 0, "name": "tab_hidden", "at_ms": 1, "trial_index": trial_index}
    found = flags_after(engine, client, before_finishing=lambda person: person.send(events=[event]))
    assert list(found) == flags


def test_a_second_run_from_one_browser_is_flagged(engine, client):
    first = Person(client, make_study(engine)).start()
    second = Person(client, first.study)
    second.consent(earlier_tokens=[first.token, "unknown" * 5])
    second.complete()
    catch_up(engine)
    flags = query(engine, "SELECT flags FROM assessments ORDER BY session_id DESC")[0].flags
    assert "same_browser" in [flag["name"] for flag in flags]


def test_a_long_absence_before_a_reload_is_flagged(engine, client):
    def come_back_late(person):
        query(engine, "UPDATE sessions SET last_seen_at = now() - interval '20 minutes'")
        person.post("runs")

    assert (
        "20.0 minutes" in flags_after(engine, client, before_finishing=come_back_late)["long_gap"]
    )
