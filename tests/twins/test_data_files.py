"""A model's data files are part of its source, so its twins follow them."""

import itertools
import os

import pytest

from tests.support.studies import Person, make_study, query
from tests.twins.lab import MEAN, mean_that, work
from yoked.models.registry import find_model

HERE = "from pathlib import Path\nHERE = Path(__file__).parent\n"


@pytest.mark.parametrize(
    ("code", "file", "watched"),
    [
        ("HERE / 'w[1].npy'", "w[1].npy", True),
        ("HERE / 'data' / name", "data/deep/w.npy", True),
        ("HERE / f'w{seed}.npy'", "w3.npy", True),
        ("f'{HERE}/w.npy'", "w.npy", True),
        ("HERE.glob('*.csv')", "w.csv", True),
        ("Path(__file__).with_suffix('.npy')", "mean.npy", True),
        ("'models/w.npy'", "w.npy", True),
        ("'FOLDER/../w.npy'", "../w.npy", True),
        ("import helper", "helped.npy", True),
        ("HERE / 'notes.log'", "notes.log", False),
        (r"'.', '..', '/', '*', '', '\0', 'x' * 300, f'{seed}', f'{a}.{b}'", "w.npy", False),
    ],
)
def test_which_files_count(folder, code, file, watched):
    place = str(folder).replace("'", r"\'")
    (folder / "mean.py").write_text(MEAN + code.replace("FOLDER", place))
    (folder / "helper.py").write_text("FILE = 'helped.npy'")
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    digests = []
    for content in ("1", "22", "1"):
        (folder / file).write_text(content)
        digests.append(find_model("mean").digest)
    assert (digests[0] != digests[1], digests[0]) == (watched, digests[2])


def test_twins_are_rebuilt_from_an_edited_data_file(folder, engine, client):
    reading = "self.mean = self.mean * 0 + float((HERE / 'level.txt').read_text())"
    (folder / "mean.py").write_text(HERE + mean_that(reading))
    (folder / "level.txt").write_text("0.25")
    study = make_study(engine, task="seeds", twins={"mine": {"model": "mean"}})
    Person(client, study).complete()
    found = []
    for level in ("0.25", "0.75"):
        (folder / "level.txt").write_text(level)
        work(engine)
        found += query(engine, "SELECT digest, error FROM twins WHERE key LIKE '%mine%'")
    assert found[0].digest != found[1].digest
    assert not any(each.error for each in found)


def test_a_large_folder_is_read_once(folder, monkeypatch):
    (folder / "mean.py").write_text(MEAN + "'images'")
    (folder / "images").mkdir()
    for number in range(4_200):
        (folder / "images" / str(number)).write_text("x")
    before = find_model("mean")
    monkeypatch.delattr("hashlib.file_digest")
    assert find_model("mean") == before


def test_a_file_that_goes_meanwhile_does_not_hide_the_model(folder, monkeypatch):
    (folder / "mean.py").write_text(MEAN)
    monkeypatch.setattr("yoked.models.data_files.data_files", lambda _: [folder / "gone.npy"])
    assert find_model("mean").name == "mean"


@pytest.mark.parametrize("looks", [1, 2, 3])
def test_a_file_that_goes_as_it_is_looked_at_does_not_hide_the_model(folder, monkeypatch, looks):
    (folder / "mean.py").write_text(MEAN + "'going.npy'")
    (going := folder / "going.npy").write_text("x")
    stat, count = os.stat, itertools.count(1)

    def last_look(path, **options):
        found = stat(path, **options)
        if str(path) == str(going) and next(count) == looks:
            going.unlink()
        return found

    monkeypatch.setattr(os, "stat", last_look)
    assert find_model("mean").name == "mean"
    assert not going.exists()


@pytest.mark.parametrize(
    "write",
    [
        "(HERE / 'seen.csv').write_text('x')",
        "(HERE / f'{id(self)}.csv').write_text('x')",
        "(HERE / 'out' / str(id(self))).write_text('x')",
        "(HERE / 'notes.log').replace(HERE / 'seen.csv')",
    ],
)
def test_a_model_cannot_write_what_would_rebuild_it_for_ever(folder, engine, client, write):
    writing = f"(HERE / 'notes.log').write_text('x'); {write}"
    (folder / "mean.py").write_text(HERE + mean_that(writing))
    (folder / "out").mkdir()
    before = find_model("mean").digest
    Person(client, make_study(engine, twins={"mine": {"model": "mean"}})).start().play(0, 2)
    work(engine)
    ((error,),) = query(engine, "SELECT error FROM twins WHERE key LIKE '%mine%'")
    assert "counts as part of its source" in error
    assert ((folder / "notes.log").read_text(), find_model("mean").digest) == ("x", before)
