"""Export, then import, gives the same study."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.support.datasets import AWKWARD_TEXT, export, load, table
from tests.support.studies import Person, make_study, query
from yoked.sessions.overrides import override_inclusion
from yoked.studies.store import edit_study, get_study
from yoked.studies.validation import parse_spec
from yoked.studies.versions import list_versions

QUESTIONS = [
    {"key": "age", "prompt": "Age?", "type": "number"},
    {"key": "comment", "prompt": "Anything else?"},
]
OTHER_DESIGN = {"plants": {"blocks_a": 3}, "seeds": {"phase_trials_limit": 6}}


def eventful_study(engine, client, task):
    """Two designs, overrides, a drop-out who reloaded, a screen-out and a simulated session."""
    study = make_study(engine, task=task, questionnaire=QUESTIONS)
    first = Person(client, study, seed=1).complete(age=31, comment=AWKWARD_TEXT)
    spec = study.version.spec.model_dump()
    spec["settings"] |= OTHER_DESIGN[task]
    with engine.begin() as connection:
        override_inclusion(connection, session=first.session(engine), included=False, reason="=NA")
        study = edit_study(connection, study=study, spec=parse_spec(spec))
    second = Person(client, study, seed=2).complete(age=0, comment="007")
    with engine.begin() as connection:
        override_inclusion(connection, session=second.session(engine), included=None, reason="n/a")
    dropout = Person(client, study, seed=3).start().play(0, 5).play(7, 9)
    dropout.post("runs")
    hidden = {"run": 1, "number": 0, "name": "tab_hidden", "at_ms": 10.5, "value": 2000}
    dropout.send(dropout.responses[2] | {"rt_ms": 1}, events=[hidden])
    query(engine, "UPDATE sessions SET status = 'timed_out' WHERE status = 'running'")
    failing = Person(client, study)
    failing.consent()
    for attempt in (1, 2):
        failing.answer_checks(attempt=attempt, rightly=False)
    Person.simulated(engine, client, study, seed=4).complete(age=99, comment="12e345")
    return study


def designs(engine, slug):
    with engine.connect() as connection:
        versions = list_versions(connection, study_id=get_study(connection, slug).id)
    return [(version.number, version.design) for version in versions]


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_every_table_survives_every_format(engine, client, tmp_path, task):
    eventful_study(engine, client, task)
    original = export(engine, tmp_path / "original", include_simulated=True)
    assert table(original, "participants")["status"].to_list() == [
        *("finished", "finished", "timed_out", "screened_out", "finished")
    ]
    assert table(original, "participants")["override_reason"].head(2).to_list() == ["'=NA", "n/a"]
    assert "returned" in table(original, "events")["name"]
    for name in ("twins", "twin_trials", "events", "set_aside", "answers"):
        assert not table(original, name).is_empty()

    outs = {"csv": "a", "parquet": "b.zip", "xlsx": "c.xlsx", "psych-ds": "d"}
    for format, name in outs.items():
        load(engine, format, export(engine, tmp_path / name, format=format, include_simulated=True))
        again = export(engine, tmp_path / f"{format}-again", slug=format, include_simulated=True)
        for file in original.glob("*.csv"):
            assert (again / file.name).read_bytes() == file.read_bytes(), (format, file.name)
        assert designs(engine, format) == designs(engine, "study")
    answers = query(engine, "SELECT answers FROM questionnaires ORDER BY session_id")
    assert answers == answers[:3] * 5
    assert answers[0].answers["comment"] == AWKWARD_TEXT


def test_holtons_layout_gives_finishers_the_same_measures_and_twins(engine, client, tmp_path):
    eventful_study(engine, client, "plants")
    original = export(engine, tmp_path / "original", include_simulated=True)
    layout = export(engine, tmp_path / "layout", format="holton", include_simulated=True)
    load(engine, "copy", layout)
    again = export(engine, tmp_path / "again", slug="copy", include_simulated=True)

    finishers = table(original, "participants").filter(status="finished")["participant"].to_list()
    conditions = dict(table(original, "participants")["participant", "condition"].rows())
    names = {f"study1_{conditions[code]}_{code}" for code in finishers}
    assert {file.stem for file in layout.glob("*.csv")} == names
    assert all(set(table(layout, name)["participant"]) == {name} for name in names)
    for name in ("participants", "twins", "twin_trials", "answers"):
        expected = table(original, name).filter(pl.col("participant").is_in(finishers))
        assert_frame_equal(
            table(again, name).drop("flags", strict=False),
            expected.drop("flags", strict=False),
            check_row_order=False,
            check_dtypes=False,
        )
