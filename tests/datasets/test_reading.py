"""Files in Holton's layout, as people have them."""

import math
import shutil
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from xlsxwriter import Workbook

from tests.support.datasets import holton_rows, whole_session
from tests.support.holton import holton_dataset, holton_expected
from yoked import decoding
from yoked.datasets import files, grouping, shelf
from yoked.datasets.reading import read_dataset
from yoked.errors import TooLargeError, YokedError

INDEX = pl.col("index")


@pytest.fixture(params=["whole", "in parts"])
def either_way(request, monkeypatch):
    """A small file is read at once. With these sizes it is read as a large one is."""
    if request.param == "in parts":
        monkeypatch.setattr(decoding, "BLOCK_BYTES", 9_000)
        monkeypatch.setattr(grouping, "GROUP_BYTES", 100_000)
        monkeypatch.setattr(shelf, "MEMORY_BYTES", 0)


def save(folder, content, name="p1.csv"):
    text = content.write_csv() if isinstance(content, pl.DataFrame) else content
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


def read(*paths):
    return read_dataset(paths)


def with_cell(column, index, value):
    """The row with this index is row `index + 2` of the file."""
    changed = pl.when(index == INDEX).then(pl.lit(value)).otherwise(pl.col(column).cast(pl.String))
    return holton_rows().with_columns(changed.alias(column))


def assert_is_the_original(session):
    original = whole_session("near")
    assert (session.complete, session.facts.condition) == (True, "near")
    assert session.answers == original.answers
    unrecorded = ("onset_ms", "input", "keyboard_start_rad", "dial_px")
    assert_frame_equal(
        session.data.trials.drop(unrecorded), original.trials.drop(unrecorded), abs_tol=1e-9
    )


def stray_press(index):
    return pl.DataFrame([{"participant": "p1", "index": index, "correct_afc": 0}])


def joined(*parts):
    return pl.concat(parts, how="diagonal_relaxed")


SAVED_AS = {
    "written": lambda rows: rows,
    "excel": lambda rows: rows.write_csv(include_bom=True, line_terminator="\r\n"),
    "old mac": lambda rows: rows.write_csv(line_terminator="\r"),
    "european excel": lambda rows: rows.write_csv(separator=";", decimal_comma=True),
    "quoted decimal commas": lambda rows: rows.write_csv(decimal_comma=True),
    "tabs": lambda rows: rows.write_csv(separator="\t"),
    "r": lambda rows: rows.with_row_index("", 1).write_csv(null_value="NA", quote_style="always"),
    "pandas": lambda rows: pd.DataFrame(rows.to_dicts()).astype({"stimID": float}).to_csv(),
    "a second index": lambda rows: rows.with_row_index("Index", 1),
    "counted from one": lambda rows: rows.with_columns(INDEX + 1),
    "columns reversed": lambda rows: rows[rows.columns[::-1]],
    "capitals": lambda rows: rows.write_csv().upper().replace("P1", "p1"),
    "blank rows": lambda rows: rows.write_csv().replace("\n", "\n\n,,,,\n"),
    "lines of spaces": lambda rows: " \n" + rows.write_csv().replace("\n", "\n   \n\t\n"),
    "unicode text": lambda rows: (
        rows.write_csv(separator="\t").replace("\n", "\r\n").encode("utf-16")
    ),
    "a wrapped heading": lambda rows: rows.with_columns(pl.lit(1).alias("our\nnote"), last=2),
    "a title": lambda rows: "Pilot; first wave\n\n" + rows.write_csv(),
    "sorted": lambda rows: rows.sort("dial_resp"),
    "truth values": lambda rows: rows.cast({"correct_afc": pl.Boolean}),
    "negative angles": lambda rows: rows.with_columns(
        (pl.col("dial_resp") + math.pi) % math.tau - math.pi
    ),
    "joined to itself": lambda rows: rows.write_csv() * 2,
    "no points": lambda rows: rows.drop("points", "taskID", "block", "resp_error"),
    "key presses after the end": lambda rows: joined(rows, stray_press(384), stray_press(385)),
    "anything after the end": lambda rows: joined(
        rows, stray_press(384).with_columns(dial_resp=1.0), stray_press(385).drop("participant")
    ),
    "a key press halfway": lambda rows: joined(
        rows.with_columns(INDEX + (INDEX >= 360)), stray_press(360)
    ),
}


@pytest.mark.parametrize("program", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, either_way, program):
    dataset = read(save(tmp_path, SAVED_AS[program](holton_rows())))
    (session,) = dataset.sessions
    assert_is_the_original(session)
    assert (session.facts.participant, dataset.notes) == ("p1", [])


def test_a_folder_a_combined_file_a_workbook_and_a_zip_hold_the_same_people(tmp_path, either_way):
    people = ["007", "12e345", "NA"]
    (folder := tmp_path / "raw").mkdir()
    with ZipFile(tmp_path / "raw.zip", "w") as archive:
        for name in people:
            archive.write(save(folder, holton_rows(name), f"{name}.CSV"), f"raw/{name}.csv")
            archive.writestr(f"__MACOSX/raw/._{name}.csv", b"\0\5\26\7\xff")
        archive.writestr("raw/.DS_Store", b"\0")
    everyone = pl.concat(map(holton_rows, people)).sample(fraction=1, shuffle=True, seed=0)
    everyone.write_parquet(tmp_path / "all.parquet")
    everyone.write_excel(tmp_path / "all.xlsx")

    seeds = set()
    for path in (folder, tmp_path / "raw.zip", save(tmp_path, everyone), *tmp_path.glob("all.*")):
        sessions = read(path).sessions
        assert [session.facts.participant for session in sessions] == people
        seeds.add(tuple(session.data.seed for session in sessions))
        for session in sessions:
            assert_is_the_original(session)
    assert [len(set(each)) for each in seeds] == [3]


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        (lambda: holton_rows().head(130), 130),
        (lambda: holton_rows().filter(INDEX != 130), 383),
        (lambda: with_cell("dial_resp", 130, None), 383),
    ],
)
def test_someone_who_lacks_trials_is_reported_as_incomplete(tmp_path, rows, kept):
    dataset = read(save(tmp_path, rows()))
    (session,) = dataset.sessions
    assert (session.complete, len(session.trials), len(session.data.trials)) == (False, kept, 130)
    assert dataset.notes == [
        f"p1 is incomplete, with {kept} of 384 trials; the first missing is trial 130."
    ]


FAULTS = {
    r", row \d+: feat_val is .* degrees": lambda: holton_rows().with_columns(
        pl.col("feat_val").degrees()
    ),
    ": the header has no column stimID": lambda: holton_rows().drop("stimID"),
    ", row 12: dial_resp is 'left', but must be a plain": lambda: with_cell(
        "dial_resp", 10, "left"
    ),
    ", row 12: dial_resp is '1,234', .* one decimal mark": lambda: with_cell(
        "dial_resp", 10, "1,234"
    ),
    ", row 12: stimID is '2.5', but must be a whole": lambda: with_cell("stimID", 10, "2.5"),
    ", row 12: stimID is 12, but": lambda: with_cell("stimID", 10, "12"),
    ", row 12: feature_idx is 1, but": lambda: with_cell("feature_idx", 10, "1"),
    ", row 12: feat_val is empty": lambda: with_cell("feat_val", 10, None),
    ", row 12: task_section is empty": lambda: with_cell("task_section", 10, None),
    ", row 12: task_section is B, but index 10": lambda: with_cell("task_section", 10, "B"),
    ", row 12: p1 has condition far here": lambda: with_cell("condition", 10, "far"),
    ", row 12: condition is 'close', .* same, near": lambda: with_cell("condition", 10, "close"),
    ", row 123: feat_val gives a rule 30° .* condition far has 180°": lambda: (
        holton_rows().with_columns(condition=pl.lit("far"))
    ),
    ", row 13: feat_val gives a rule 57° .* section A1 .* has 0°": lambda: with_cell(
        "feat_val", 11, str((holton_rows()["feat_val"][11] + 1) % math.tau)
    ),
    ", row 12: participant is None": lambda: with_cell("participant", 10, None),
    ", row 243: noisy_feedback_value must be empty": lambda: with_cell(
        "noisy_feedback_value", 241, "0"
    ),
    ", row 12: there are 20 cells": lambda: holton_rows().write_csv().replace("p1,10,", "p1,10,,"),
    ": this is not a table of text": lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0",
    ", row 302: a quotation mark is not closed": lambda: (
        holton_rows().write_csv().replace("p1,300,", '"p1,300,')
    ),
    ": two different columns are called Dial_Resp": lambda: holton_rows().with_columns(Dial_Resp=1),
    ": there is a header, but there are no trials": lambda: holton_rows().clear(),
    ": its columns are not known": lambda: "",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_file_and_row(tmp_path, either_way, message):
    with pytest.raises(YokedError, match=rf"p1\.csv{message}"):
        read(save(tmp_path, FAULTS[message]()))


def test_a_missing_aids_answer_and_a_file_without_trials_are_named(tmp_path):
    save(tmp_path, holton_rows().with_columns(debrief_tools=None))
    save(tmp_path, holton_rows("p2").clear(), "p2.csv")
    empty, unanswered = read(tmp_path).notes
    assert empty.endswith("p2.csv was passed over: it has a header, but no trials.")
    assert unanswered.startswith("p1 has no answer to question_aids")


def test_angles_rounded_to_two_decimals_still_fit_the_design(tmp_path):
    rounded = holton_rows(condition="far").write_csv(float_precision=2)
    assert read(save(tmp_path, rounded)).sessions[0].complete


def test_a_simulated_participants_file_stays_marked_by_itself(tmp_path):
    rows = holton_rows().with_columns(kind=pl.lit("simulated"))
    assert read(save(tmp_path, rows)).sessions[0].facts.kind == "simulated"


def test_two_files_that_disagree_about_one_participant_are_both_named(tmp_path, either_way):
    save(tmp_path, holton_rows())
    save(tmp_path, with_cell("dial_resp", 10, "0.5"), "p2.csv")
    with pytest.raises(YokedError, match=r"p2\.csv, row 12: .* in .*p1\.csv, row 12, .* dial_resp"):
        read(tmp_path)


def test_another_table_is_passed_over_but_a_file_that_lost_its_header_is_not(tmp_path):
    save(tmp_path, holton_rows())
    save(tmp_path, "participant,age\np1,30\n", "ages.csv")
    (note,) = read(tmp_path).notes
    assert "ages.csv was passed over" in note

    save(tmp_path, holton_rows("p2").write_csv(include_header=False), "p2.csv")
    with pytest.raises(YokedError, match=r"p2\.csv: there is no header"):
        read(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_excels_encodings_give_the_same_people(tmp_path, either_way, encoding):
    rows = pl.concat(map(holton_rows, ["Ann", "Zoë £"])).with_columns(note=pl.lit('a "b"\nc'))
    file = save(tmp_path, rows.write_csv(separator="\t").encode(encoding), "both.txt")
    for dataset in (read(file), read(tmp_path)):
        assert [session.facts.participant for session in dataset.sessions] == ["Ann", "Zoë £"]
        assert_is_the_original(dataset.sessions[1])
        assert dataset.notes == []


def test_a_late_change_of_encoding_does_not_make_two_people_of_one(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 9_000)
    noted = holton_rows("Zoë").with_columns(note=pl.when(INDEX == 383).then(pl.lit("caf?")))
    file = save(tmp_path, noted.write_csv().encode().replace(b"?", "é".encode("cp1252")))
    with pytest.raises(YokedError, match=r"p1\.csv: its encoding changes"):
        read(file)


def test_a_txt_that_is_not_text_stops_an_import_only_if_given_by_name(tmp_path):
    save(tmp_path, holton_rows())
    log = save(tmp_path, "A log".encode("utf-16-le"), "log.txt")
    (note,) = read(tmp_path).notes
    assert "log.txt was passed over" in note
    with pytest.raises(YokedError, match=r"log\.txt: this is not a table of text"):
        read(log)


@pytest.mark.parametrize("zipped", [False, True])
def test_every_file_that_is_passed_over_is_named(tmp_path, zipped):
    others = ["README.txt", "p2.xls", "p3.json", "p4", ".p5.csv", "old/p6.csv.bak", "empty.txt"]
    (folder := tmp_path / "raw").mkdir()
    save(folder, holton_rows())
    for name in (*others, ".git/a", ".git/b", ".DS_Store", "~$p1.xlsx"):
        (folder / name).parent.mkdir(exist_ok=True)
        save(folder, "" if "empty" in name else 'One file a participant\nsee, "this, 2025', name)
    path = Path(shutil.make_archive(folder, "zip", folder)) if zipped else folder
    named = {note.partition(" was passed over: ")[0] for note in read(path).notes}
    assert named == {f"{path}/{name}" for name in (*others, ".git")}


def test_a_sheet_that_is_passed_over_is_named_and_a_damaged_workbook_is_refused(tmp_path):
    with Workbook(tmp_path / "all.xlsx") as book:
        book.add_worksheet("Blank")
        holton_rows().write_excel(book, "Trials", position="B3")
    dataset = read(tmp_path)
    assert_is_the_original(dataset.sessions[0])
    assert [note.split(" was ")[0] for note in dataset.notes] == [
        f"{tmp_path}/all.xlsx, sheet Blank"
    ]
    with ZipFile(tmp_path / "all.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<")
    with pytest.raises(YokedError, match=r"all\.xlsx: this is not a whole workbook"):
        read(tmp_path)


def test_with_nothing_to_read_the_error_names_what_was_there(tmp_path):
    save(tmp_path, "anything", "p1.ods")
    with pytest.raises(YokedError, match=r"p1\.ods: only files that end in \.csv"):
        read(tmp_path)


def test_too_many_people_or_too_much_of_one_is_refused(tmp_path, monkeypatch):
    file = save(tmp_path, pl.concat(map(holton_rows, "ab")))
    monkeypatch.setattr(grouping, "MAX_SESSION_BYTES", 10_000)
    with pytest.raises(TooLargeError, match="participant 'a' take more than"):
        read(file)
    monkeypatch.setattr(grouping, "MAX_SESSIONS", 1)
    with pytest.raises(TooLargeError, match="more than 1 participants"):
        read(file)


def test_a_zip_that_is_damaged_or_too_large_is_refused(tmp_path, monkeypatch):
    with ZipFile(tmp_path / "raw.zip", "w", ZIP_DEFLATED) as archive:
        archive.writestr("p1.csv", holton_rows().write_csv())
    with pytest.raises(YokedError, match=r"cut\.zip: the file is damaged"):
        read(save(tmp_path, (tmp_path / "raw.zip").read_bytes()[:-100], "cut.zip"))
    monkeypatch.setattr(files, "MAX_UNZIPPED_BYTES", 10_000)
    with pytest.raises(TooLargeError, match="unzips to more than"):
        read(tmp_path / "raw.zip")


def test_the_published_sample_is_read_whole():
    dataset = holton_dataset()
    conditions = {
        session.facts.participant: session.facts.condition for session in dataset.sessions
    }
    assert conditions == {name: row["condition"] for name, row in holton_expected().items()}
    assert all(session.complete and len(session.trials) == 384 for session in dataset.sessions)
    assert dataset.notes == []
