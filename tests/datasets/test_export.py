"""What leaves in an export, and what never does."""

import csv
import json
import re

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.datasets import FORMATS, all_text, export, holton_rows, load, table
from tests.support.studies import Person, catch_up, make_study, query
from yoked import __version__
from yoked.analysis.training import Setup
from yoked.datasets import workbook
from yoked.datasets.formulas import with_formula_guards, without_formula_guards
from yoked.datasets.reading import read_dataset
from yoked.errors import YokedError
from yoked.sessions.erase import withdraw
from yoked.sessions.preview import start_preview
from yoked.twins import advance

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=x", " =x", "'=x"]
OTHER_TEXT = [
    *("12e345", "007", "-5", "NA", 'a "quote",\na line', "漢字🌱"),
    *("<script>alert(1)</script>", "<r><t>rich</t></r>", "http://example.org"),
]


def rows_of(file):
    with file.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_previews_and_the_erased_never_leave_and_the_simulated_only_when_asked(
    engine, client, config, tmp_path
):
    study = make_study(engine)
    simulated = Person.simulated(engine, client, study).complete().state["participant"]
    erased = Person(client, study).complete()
    with engine.begin() as connection:
        withdraw(connection, session=erased.session(engine), ledger=config.erasure_ledger)
        start_preview(connection, study=study, condition="near", phase="b", shortened=False)

    alone = export(engine, tmp_path / "alone")
    assert table(alone, "participants")["participant", "kind"].rows() == [(simulated, "simulated")]
    assert json.loads((alone / "study.json").read_text())["holds_simulated_sessions"]
    layout = export(engine, tmp_path / "layout", format="holton")
    (file,) = layout.glob(f"study1_*_{simulated}.csv")
    assert set(table(layout, file.stem)["kind"]) == {"simulated"}

    real = Person(client, study).complete().state["participant"]
    default = export(engine, tmp_path / "default")
    both = export(engine, tmp_path / "both", include_simulated=True)
    for name in ("participants", "trials", "twins", "twin_trials", "fits", "answers"):
        assert set(table(default, name)["participant", "kind"].rows()) == {(real, "real")}
        assert set(table(both, name)["participant"]) == {real, simulated}


def test_identifiers_and_secrets_leave_only_when_asked_for(engine, client, tmp_path):
    recruiter = {
        "name": "sona",
        "codes": {"finished": "SECRETCODE"},
        "redirects": {"finished": "https://school.example/credit?credit_token=SECRETTOKEN"},
        "person_parameter": "id",
    }
    Person(client, make_study(engine, recruiter=recruiter), link={"id": "7654321"}).complete()
    for name in FORMATS:
        public = all_text(export(engine, tmp_path / name, format=name))
        private = all_text(export(engine, tmp_path / f"{name}2", format=name, identifiers=True))
        for secret in (r"\b7654321\b", "SECRETCODE", "SECRETTOKEN"):
            assert not re.search(secret, public)
            assert re.search(secret, private)
        assert all(words in public for words in (__version__, "feedback_noise_deg", "Points "))


def test_an_export_is_one_moment_even_while_trials_arrive(engine, client, tmp_path, monkeypatch):
    study = make_study(engine)
    person = Person(client, study).start().play(0, 13)
    catch_up(engine)
    person.play(13, 14)
    stored = 14

    def answer_one(*_):
        nonlocal stored
        person.play(stored, stored + 1)
        stored += 1

    def advance_and_answer(*arguments, advance_now=advance.advance_now, **options):
        left = advance_now(*arguments, **options)
        answer_one()
        return left

    monkeypatch.setattr(advance, "advance_now", advance_and_answer)
    out = export(engine, tmp_path / "out", progress=answer_one)

    assert stored > 17
    assert table(out, "participants")["trials"].item() == len(table(out, "trials")) == 15
    assert len(table(out, "twin_trials").filter(twin="live")) == 15
    load(engine, "copy", out)
    rebuilt = export(engine, tmp_path / "rebuilt", slug="copy")
    for name in ("twins", "twin_trials", "fits"):
        assert table(out, name).equals(table(rebuilt, name))


def test_a_twin_that_cannot_be_trained_is_named(engine, client, tmp_path, monkeypatch):
    study = make_study(engine)
    participant = Person(client, study).complete().state["participant"]
    monkeypatch.setattr(Setup, "start", lambda *_: 1 / 0)
    out = export(engine, tmp_path / "out")
    assert table(out, "twins").is_empty()
    notes = json.loads((out / "study.json").read_text())["notes"]
    assert any(note.startswith(f"The twin live/as_seen of {participant} could") for note in notes)


def test_trials_done_twice_are_flagged_and_the_second_answer_is_kept(engine, client, tmp_path):
    person = Person(client, make_study(engine)).start().play(0, 3)
    person.send(person.responses[1] | {"rt_ms": 1}, person.responses[3] | {"shown_twice": True})
    out = export(engine, tmp_path / "out")
    assert table(out, "trials")["done_twice"].to_list() == [False, True, False, True]
    assert table(out, "participants")["done_twice"].item()
    assert table(out, "set_aside")["trial_index", "reason"].rows() == [(1, "conflict")]


def test_what_people_type_stays_text_in_a_spreadsheet(engine, client, tmp_path):
    typed = {f"q{number}": text for number, text in enumerate(FORMULAS + OTHER_TEXT)}
    study = make_study(engine, questionnaire=[{"key": key, "prompt": "?"} for key in typed])
    Person(client, study).complete(**typed)

    book = export(engine, tmp_path / "out.xlsx", format="xlsx")
    cells = {row[2].value: row[3] for row in openpyxl.load_workbook(book)["answers"]}
    for key, text in typed.items():
        assert (cells[key].value, cells[key].data_type, cells[key].hyperlink) == (text, "s", None)

    folders = [export(engine, tmp_path / name, format=name) for name in ("csv", "psych-ds")]
    for folder in folders:
        (file,) = folder.rglob("*answers*.csv")
        answers = [row["answer"] for row in rows_of(file) if row["question"] in typed]
        assert answers == ["'" + text for text in FORMULAS] + OTHER_TEXT
    for path in (book, *folders):
        assert typed.items() <= read_dataset([path]).sessions[0].answers.items()


def test_awkward_identifiers_stay_text_and_get_safe_file_names(engine, tmp_path):
    people = ["../up", "12e345", "=cmd", "AB", "ab"]
    pl.concat(map(holton_rows, people)).write_csv(tmp_path / "raw.csv")
    load(engine, "study", tmp_path / "raw.csv")
    layout = export(engine, tmp_path / "layout", format="holton")
    written = [rows_of(file)[0]["participant"] for file in layout.glob("*.csv")]
    assert written == [file.stem for file in layout.glob("*.csv")]
    assert all(re.fullmatch(r"study1_near_\w+", name) for name in written)
    assert len({file.name.lower() for file in layout.glob("*.csv")}) == 5
    assert sorted(s.facts.participant for s in read_dataset([layout]).sessions) == people


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("'=-+@5a \t\n", max_size=4), min_size=1))
def test_the_formula_guard_can_always_be_undone(texts):
    guarded = with_formula_guards(pl.DataFrame({"text": texts}))
    assert not any(text.lstrip().startswith(("=", "+", "@")) for text in guarded["text"])
    assert without_formula_guards(guarded)["text"].to_list() == texts


def test_a_long_table_continues_on_further_sheets(engine, client, tmp_path, monkeypatch):
    person = Person(client, make_study(engine)).complete()
    monkeypatch.setattr(workbook, "ROWS_PER_SHEET", len(person.responses) // 2)
    book = export(engine, tmp_path / "out.xlsx", format="xlsx")
    names = openpyxl.load_workbook(book, read_only=True).sheetnames
    assert [name for name in names if name.startswith("trials")] == ["trials", "trials 2"]
    assert len(read_dataset([book]).sessions[0].trials) == len(person.responses)


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_the_codebook_and_psych_ds_describe_exactly_the_columns(engine, client, tmp_path, task):
    Person(client, make_study(engine, task=task, slug="wave_1-b")).complete()
    out = export(engine, tmp_path / "csv", slug="wave_1-b")
    codebook = table(out, "codebook")
    assert codebook["description"].str.len_chars().fill_null(0).min() > 0
    for name in {file.stem for file in out.glob("*.csv")} - {"codebook"}:
        assert table(out, name).columns == codebook.filter(table=name)["column"].to_list()

    out = export(engine, tmp_path / "psych", slug="wave_1-b", format="psych-ds")
    metadata = json.loads((out / "dataset_description.json").read_text())
    assert (metadata["@context"], metadata["@type"]) == ("http://schema.org/", "Dataset")
    assert metadata["name"] and metadata["description"]
    columns = set()
    for file in (out / "data").iterdir():
        assert re.fullmatch(r"[a-z]+-[a-zA-Z0-9]+(_[a-z]+-[a-zA-Z0-9]+)*_data\.csv", file.name)
        columns |= set(pl.read_csv(file, infer_schema=False).columns)
    assert sorted(each["name"] for each in metadata["variableMeasured"]) == sorted(columns)


def test_an_export_never_overwrites_and_a_failed_one_leaves_nothing(engine, client, tmp_path):
    Person(client, make_study(engine)).complete()
    (folder := tmp_path / "exports").mkdir()
    (folder / "notes.txt").write_text("mine")
    for taken in (folder, folder / "notes.txt"):
        with pytest.raises(YokedError, match="already exists"):
            export(engine, taken)

    def lose_the_database(_rows):
        others = "datname = current_database() AND xact_start < now() AND pid <> pg_backend_pid()"
        query(
            engine, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}"
        )

    with pytest.raises(Exception, match="connection"):
        export(engine, folder / "new" / "out", progress=lose_the_database)
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [("notes.txt", "mine")]


def test_a_study_with_no_sessions_exports_its_headers_into_an_empty_folder(engine, tmp_path):
    make_study(engine)
    for name in FORMATS[:4]:
        (tmp_path / name).mkdir()
        assert load(engine, name, export(engine, tmp_path / name, format=name)) == []
    assert table(tmp_path / "csv", "trials").columns[:2] == ["participant", "kind"]
