"""Names in imported files that say who someone is reach no viewer."""

import polars as pl
import pytest

from tests.support.dashboard import STUDY
from tests.support.datasets import all_text, export, holton_rows, load, table
from tests.support.studies import query
from tests.tables.made_up import USUAL, choices, read, trials_of
from yoked.datasets.importing import import_dataset, record_import
from yoked.datasets.pseudonyms import CODED_NOTE, has_personal_names, without_personal_skips
from yoked.datasets.reading import read_dataset
from yoked.db.tables import complete_metadata

PROLIFIC = "5f8a1c2b3d4e5f6a7b8c9d0e"


@pytest.mark.parametrize(
    ("column", "name", "personal"),
    [
        ("subject", PROLIFIC, True),
        ("subject", f"data_{PROLIFIC}_2", True),
        ("subject", "0A1B2C3D4E5F60718293A4B5C6D7E8F9", True),
        ("subject", "A2X7Q9ZL04KMTB", True),
        ("subject", "First.Last@example.org", True),
        ("sona_id", "10234", True),
        ("Full name", "someone", True),
        ("subject", "study1_far_sub10", False),
        ("subject", "p-0123456789ab", False),
        ("subject", "ALTERNATINGGROUP", False),
        ("personal_code", "007", False),
        ("filename", "s2", False),
    ],
)
def test_which_names_count(tmp_path, column, name, personal):
    rows = choices({"s1": USUAL, name: USUAL}).rename({"subject": column})
    assert has_personal_names(read(tmp_path, rows, participant=column)) == personal


def test_only_the_identifiers_hold_them_and_each_keeps_their_trials(engine, signed_in, tmp_path):
    kept, skipped = (PROLIFIC, "MISTYPED"), ("SKIPPED", "OTHER@example.org")
    rows = choices(dict.fromkeys([*kept, "SKIPPED", "OTHER"], USUAL))
    skip = {"PROLIFIC_PID": skipped[0], "email": skipped[1], "room": "x"}
    rows = rows.rename({"subject": "PROLIFIC_PID"})
    dataset = read(tmp_path, rows, participant="PROLIFIC_PID", skip=skip)
    with engine.begin() as connection:
        import_dataset(connection, slug="study", dataset=dataset)
        notes = record_import(connection, slug="study", dataset=dataset, actor="test").notes
    assert CODED_NOTE in notes

    def tells(text):
        return [name for name in (*kept, *skipped) if name in text]

    stored = {n: str(query(engine, f"SELECT * FROM {n}")) for n in complete_metadata().tables}
    assert [name for name, text in stored.items() if tells(text)] == ["recruiter_identities"]
    assert not tells(all_text(export(engine, tmp_path / "plain")))

    keyed = export(engine, tmp_path / "keyed", identifiers=True)
    codes = dict(table(keyed, "identifiers")["person_id", "participant"].rows())
    again = read_dataset([keyed])
    assert trials_of(again) == {codes[name]: own for name, own in trials_of(dataset).items()}
    assert [s.facts.seed for s in again.sessions] == [s.facts.seed for s in dataset.sessions]
    assert again.task.settings.map.skip["room"] == ("x",)
    assert not has_personal_names(again)
    for role, finds in {"researcher": True, "viewer": False}.items():
        page = signed_in(role).get(STUDY, params={"search": PROLIFIC}).raise_for_status()
        assert (codes[PROLIFIC] in page.text) == finds


def test_whoever_is_skipped_is_withheld_if_the_others_get_codes(tmp_path):
    spec = read(tmp_path, choices(), skip={"subject": "s2"}).versions[1]
    skips = [without_personal_skips(spec, coded=c).settings["map"]["skip"] for c in (False, True)]
    assert skips == [{"subject": ["s2"]}, {"subject": ["(withheld)"]}]


def test_raw_files_keep_each_persons_answers_under_their_code(engine, tmp_path):
    notes = holton_rows(PROLIFIC).with_columns(debrief_tools=pl.lit("yes-pen"))
    pl.concat([notes, holton_rows("p2")]).write_csv(tmp_path / "raw.csv")
    load(engine, "study", tmp_path / "raw.csv")
    keyed = export(engine, tmp_path / "keyed", identifiers=True, wait=False)
    people = table(keyed, "participants").join(table(keyed, "identifiers"), "participant")
    assert dict(people["person_id", "exclusion_reason"].rows()) == {
        PROLIFIC: "took_notes",
        "p2": None,
    }
    assert people["participant"].str.starts_with("p-").all()
