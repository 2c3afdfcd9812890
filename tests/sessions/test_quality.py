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


def test_a_long_absence_before_a_reload_is_flagged(engine, client):
    def come_back_late(person):
        query(engine, "UPDATE sessions SET last_seen_at = now() - interval '20 minutes'")
        person.post("runs")

    assert (
        "20.0 minutes" in flags_after(engine, client, before_finishing=come_back_late)["long_gap"]
    )
