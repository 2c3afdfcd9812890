"""From a table and its map to sessions and lessons."""

import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import tomli_w
import xlsxwriter
from numpy.testing import assert_allclose, assert_array_equal

from tests.tables.made_up import MAP, RAGGED, choices, read, trials_of, with_cell
from yoked import api
from yoked.datasets import grouping
from yoked.datasets.preview import preview_tables
from yoked.datasets.reading import read_dataset
from yoked.errors import YokedError

NAN = np.nan
PLAIN = {"participant": "who", "response": "said", "correct": "truth"}


def lessons_of(dataset):
    return dataset.task.lessons(dataset.sessions[0].trials)


def test_lessons_hold_scaled_inputs_and_only_the_rewards_that_were_shown(tmp_path):
    dataset = read(tmp_path, choices(), rewards={"take": "reward_take"}, rt_s="rt_s")
    lessons, trials = lessons_of(dataset), dataset.sessions[0].trials
    assert lessons.layout.options == ("leave", "take")
    # Size; blue, green, red; hall, yard.
    assert_allclose(
        lessons.inputs[:3], [[-1, 0, 0, 1, 1, 0], [-0.5, 1, 0, 0, 1, 0], [0, 0, 1, 0, 0, 1]]
    )
    assert_allclose(lessons.targets[:4], [[0.5, 0], [0.5, 0.25], [0.5, 0.5], [0.5, 0.25]])
    assert np.isnan(lessons.targets[12:]).all()
    assert np.isnan(lessons.responses[1])
    assert trials["accuracy"][1:3].to_list() == [0, None]
    assert trials["rt_ms"][0] == pytest.approx(1000 * choices()["rt_s"][0])
    assert dataset.task.held_out() == ("test",)
    assert "example.org" not in f"{trials_of(dataset)}{dataset.versions}"


def test_without_feedback_in_the_map_held_out_outcomes_are_not_shown(tmp_path):
    def shown(**changes):
        return read(tmp_path, choices(), **changes).sessions[0].trials["feedback"].to_list()

    assert shown(feedback=None) == [True] * 12 + [False] * 6
    assert shown(feedback=True) == shown(feedback=None, held_out=None) == [True] * 18
    assert read(tmp_path, choices(), phase=None).task.held_out() == ()


def test_an_outcome_among_the_inputs_is_pointed_out(tmp_path):
    assert "Models see best before" in " ".join(read(tmp_path, choices(), inputs=["best"]).notes)


def test_a_rare_value_that_looks_like_a_slip_is_pointed_out(tmp_path):
    notes = read(tmp_path, with_cell(choices(), "stage", 3, "trainng")).notes
    assert "may be slips: trainng for training" in " ".join(notes)


def test_a_bandit_teaches_only_the_chosen_option(tmp_path):
    table = pl.DataFrame({"who": "a", "said": ["1", "2.0", None, "10"], "won": [0, 40, None, 10]})
    lessons = lessons_of(read(tmp_path, table, PLAIN, correct=None, reward="won"))
    assert lessons.layout.options == ("1", "2", "10")
    assert_array_equal(lessons.targets, [[0, NAN, NAN], [NAN, 1, NAN], [NAN] * 3, [NAN, NAN, 0.25]])


def test_angles_and_numbers_are_scored_by_their_distance(tmp_path):
    table = pl.DataFrame({"who": "a", "said": [-10, 90, 999], "truth": [350, 180, 0]})
    angles = read(tmp_path, table, PLAIN, unit="degrees", missed=[999])
    assert_allclose(angles.sessions[0].trials["accuracy"], [1, 0.5, 0])
    assert_allclose(lessons_of(angles).targets[1], [-1, 0], atol=1e-6)
    numbers = read(tmp_path, table, PLAIN, bounds=[-50, 350], missed=[999])
    assert_allclose(numbers.sessions[0].trials["accuracy"], [0.1, 0.775, 0])
    assert_allclose(lessons_of(numbers).targets[:, 0], [1, 0.575, 0.125])


def test_nothing_depends_on_the_order_of_rows_or_on_held_out_responses(tmp_path, monkeypatch):
    table = choices()
    usual = read(tmp_path, table)
    monkeypatch.setattr(grouping, "GROUP_BYTES", 4_000)
    shuffled = read(tmp_path, table.sample(fraction=1, shuffle=True, seed=1))
    assert trials_of(shuffled) == trials_of(usual)
    flipped = pl.when(stage="test").then(pl.lit("TAKE")).otherwise("choice")
    other = read(tmp_path, table.with_columns(choice=flipped))
    assert other.task.settings == shuffled.task.settings == usual.task.settings


def test_files_of_any_kind_and_spelling_give_the_same_trials(tmp_path):
    table = choices()
    expected = trials_of(read(tmp_path, table))
    assert list(expected) == list(RAGGED)
    table.with_columns(notes=pl.lit([1, 2])).write_parquet(tmp_path / "all.parquet")
    with xlsxwriter.Workbook(tmp_path / "all.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "subject")
        table.write_excel(book, "Trials", position="A3")
    typed = with_cell(
        with_cell(table, "choice", 2, f" {table['choice'][0].upper()}"), "size", 2, "1,0"
    )
    text = "subject;all of them\r\n\r\n" + typed.write_csv(separator=";").replace(
        "choice", "Choice "
    )
    (tmp_path / "typed.csv").write_text(text, "utf-16")
    for name in ("all.parquet", "all.xlsx", "typed.csv"):
        assert trials_of(read_dataset([tmp_path / name], map=MAP)) == expected, name


@pytest.mark.parametrize("name", ["{}.csv", "{}/trials.csv"])
def test_a_file_for_each_person_may_name_them(tmp_path, name):
    expected = trials_of(read(tmp_path, choices()))
    for (who,), rows in choices().group_by("subject"):
        (file := tmp_path / "people" / name.format(who)).parent.mkdir(parents=True, exist_ok=True)
        rows.drop("subject").write_csv(file)
    (tmp_path / "people" / "ages.csv").write_text("subject,age\ns1,30\n")
    dataset = api.load(tmp_path / "people", map=MAP | {"participant": ""})
    assert trials_of(dataset) == expected
    assert "ages.csv was passed over: it has no column choice" in dataset.notes[0]


def test_order_may_start_again_in_each_block_and_rows_may_be_skipped(tmp_path):
    expected = trials_of(read(tmp_path, choices()))
    place = (pl.col("trial") - 100) // 3
    table = choices().with_columns(block=place // 4 + 8, trial=place % 4).reverse()
    junk = pl.DataFrame({"subject": "s1", "stage": ["Practice", None], "size": "large"})
    table = pl.concat([junk, table], how="diagonal_relaxed")
    skip = {"stage": ["practice", ""]}
    assert trials_of(read(tmp_path, table, order=["block", "trial"], skip=skip)) == expected
    with pytest.raises(YokedError, match=r"row \d+: trial is '0', as it is in .* order = \["):
        read(tmp_path, table, skip=skip)


def test_columns_and_values_may_have_any_names(tmp_path):
    names = {"size": "^size {cm}!$", "choice": "participant", "colour": "phase"}
    table = choices().with_columns(pl.col("choice", "best").replace({"take": "+", "leave": "{-}"}))
    changes = {"inputs": [names["size"], "phase"], "response": "participant"}
    assert read(tmp_path, table.rename(names), **changes).task.layout.options == ("+", "{-}")
    with pytest.raises(YokedError, match=r"row 4: \^size \{cm\}!\$ is '\{x\}'"):
        read(tmp_path, with_cell(table, "size", 4, "{x}").rename(names), **changes)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_map_is_read_however_it_was_saved(tmp_path, encoding):
    table = choices().rename({"size": "größe"})
    expected = trials_of(read(tmp_path, table, inputs=["größe"]))
    text = tomli_w.dumps(MAP | {"inputs": "größe"}).replace("\n", "\r\n")
    (tmp_path / "map.toml").write_bytes(text.encode(encoding))
    assert trials_of(api.load(tmp_path, map=tmp_path / "map.toml")) == expected


@pytest.mark.parametrize(
    ("cell", "changes", "message"),
    [
        (None, {"responce": "choice"}, "no key responce. Did you mean response?"),
        (None, {"context": "rooms"}, "row 1: there is no column rooms.* Did you mean room?"),
        (None, {"held_out": ["tests"]}, "no row has that in stage. Did you mean test?"),
        (None, {"held_out": ["test", "training"]}, "holds out every phase"),
        (None, {"inputs": ["choice"]}, "choice is the response.* Take it out of inputs"),
        (None, {"correct": "feedback_shown"}, "row 2: feedback_shown is 'true'.* not whether"),
        (None, {"condition": "room"}, "row 4: room is 'yard'.* as phase or context"),
        (None, {"feedback": "room"}, "row 2: room is 'hall', but must be true or false"),
        (None, {"rewards": {"taken": "reward_take"}}, "Did you mean take?"),
        (None, {"rewards": {"held_out": ["test"]}}, r"under \[rewards\].* Move it above"),
        (None, {"unit": "deg"}, 'must be "degrees" or "radians"'),
        (None, {"bounds": [0, 1]}, "row 2: choice is .* must be a plain number"),
        (
            None,
            {"response": "size", "inputs": [], "correct": "trial", "unit": "radians"},
            "degrees",
        ),
        (None, {"response": "rt_s", "correct": "size", "unit": "degrees"}, "row 2: rt_s.*radians"),
        (None, {"response": "rt_s", "correct": "size", "bounds": [0, 4]}, "row 6: size.*outside"),
        (("size", 7, "3o"), {}, "row 7: size is '3o'.* categories"),
        (("size", 7, "NA"), {}, r"row 7: size is empty.* \[skip\]"),
        (("subject", 9, " "), {}, "row 9: subject is empty"),
        (("trial", 5, "five"), {}, "row 5: trial is 'five', but must be a number"),
        (("choice", 15, "timeout"), {}, "row 15: choice is 'timeout'.* under missed"),
    ],
)
def test_a_wrong_map_or_cell_is_named_with_its_fix(tmp_path, cell, changes, message):
    with pytest.raises(YokedError, match=message):
        read(tmp_path, with_cell(choices(), *cell) if cell else choices(), **changes)


def test_a_map_is_proposed_without_outcomes_or_personal_details_as_inputs(tmp_path):
    table = choices().with_columns(correct=pl.col("choice") == pl.col("best"))
    table.rename({"best": "best_choice", "room": "context"}).write_csv(tmp_path / "trials.csv")
    assert preview_tables([tmp_path]).proposed == MAP | {
        "order": ["trial"],
        "context": "context",
        "correct": "best_choice",
        "rewards": {"take": "reward_take"},
        "rt_s": "rt_s",
    }


@pytest.mark.skipif("YOKED_FLESCH_DATA" not in os.environ, reason="YOKED_FLESCH_DATA is not set")
def test_people_do_best_after_long_blocks_and_a_plain_network_worst():
    folder = Path(os.environ["YOKED_FLESCH_DATA"])
    tables = api.analyse(api.load(folder / "trials.csv", map=folder / "map.toml")).tables

    def means(rows):
        return dict(rows.group_by("condition").agg(pl.mean("test_accuracy").round(3)).rows())

    assert means(tables["participants"].filter("included")) == {
        "blocks_of_200": 0.918,
        "blocks_of_20": 0.887,
        "blocks_of_2": 0.833,
        "interleaved": 0.876,
    }
    networks = means(tables["twins"].filter(twin="network"))
    assert networks.pop("blocks_of_200") < min(networks.values()) - 0.1
