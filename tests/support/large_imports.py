"""Files as large as an import allows, in each shape, and the memory that reading them takes."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import polars as pl
import xlsxwriter
from sqlalchemy import Engine, insert

from yoked.analysis.players import play_offline
from yoked.datasets.columns import Participation
from yoked.datasets.dataset import Dataset, RecordedSession
from yoked.datasets.exporting import ExportOptions, export_study
from yoked.datasets.files import MAX_UNZIPPED_BYTES
from yoked.datasets.grouping import MAX_SESSIONS
from yoked.datasets.importing import import_dataset
from yoked.db.tables.sessions import events
from yoked.studies.spec import StudySpec
from yoked.studies.validation import bind_task, parse_spec
from yoked.tasks.records import SessionData

MOST_MB = 1_500

_FULL_BYTES = MAX_UNZIPPED_BYTES * 0.98
_PEOPLE_PER_WRITE = 500
_NEEDED = (
    *("participant", "condition", "index", "task_section", "feature_idx", "stimID", "feat_val"),
    *("noisy_feedback_value", "dial_resp", "correct_afc", "debrief_tools"),
)
_READ = """
from yoked.datasets.reading import read_dataset
print(sum(len(session.trials) > 0 for session in read_dataset([folder]).sessions))
"""
_STORE = """
from yoked.config import Config
from yoked.datasets.transfers import import_folder
print(import_folder(Config(), sys.argv[2], folder, "test").sessions)
"""
# Unlike `getrusage`, VmHWM does not count the parent's memory.
_MEASURED = """
import pathlib, sys
folder = pathlib.Path(sys.argv[1])
{}
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def reading_peak_mb(shape: str, *, share: float) -> float:
    """`share` is of the largest input of that shape."""
    with TemporaryDirectory() as folder:
        people = SHAPES[shape](Path(folder), share)
        return _peak_mb(_READ, [folder], os.environ, people)


def storing_peak_mb(
    engine: Engine, environment: Mapping[str, str], task: str, *, share: float
) -> float:
    with TemporaryDirectory() as scratch, TemporaryDirectory() as folder:
        small = Path(scratch, "export")
        _export_one_session(engine, task, small)
        names = ("participants", "trials", "answers", "events", "set_aside")
        tables = {name: pl.read_csv(small / f"{name}.csv", infer_schema=False) for name in names}
        people = int(share * _FULL_BYTES / sum(map(_bytes_each, tables.values())))
        with _zipped(Path(folder)) as archive:
            archive.write(small / "study.json", "study.json")
            for name, rows in tables.items():
                _add_table(archive, f"{name}.csv", rows, people)
        return _peak_mb(_STORE, [folder, f"large-{task}"], environment, people)


def _peak_mb(work: str, arguments: list[str], environment: Mapping[str, str], people: int) -> float:
    command = [sys.executable, "-c", _MEASURED.format(work), *arguments]
    sessions, peak_kib = map(int, subprocess.check_output(command, env=environment).split())
    if sessions != people:
        raise AssertionError(f"{sessions:,} of {people:,} people were read.")
    return peak_kib * 1024 / 1e6


def _spec(task: str) -> StudySpec:
    return parse_spec({"slug": task, "title": "Large", "task": task})


@cache
def _whole_session(task_name: str) -> SessionData:
    task = bind_task(_spec(task_name))
    played = (play_offline(task, task.conditions()[0], seed) for seed in count())
    return next(session for session in played if len(session.trials) == task.phase_ends()[-1])


@cache
def _raw_rows() -> pl.DataFrame:
    task = bind_task(_spec("plants"))
    return task.formats()[0].write(task, _whole_session("plants"), simulated=False)


def _export_one_session(engine: Engine, task: str, out: Path) -> None:
    session = _whole_session(task)
    facts = Participation(
        participant="p",
        kind="simulated",
        status="finished",
        condition=session.condition,
        seed=session.seed,
    )
    recorded = RecordedSession(facts=facts, trials=session.trials, answers=session.answers)
    dataset = Dataset(versions={1: _spec(task)}, sessions=[recorded])
    with engine.begin() as connection:
        (session_id,) = import_dataset(connection, slug=task, dataset=dataset)
        hidden = insert(events).values(session_id=session_id, run=1, name="tab_hidden")
        connection.execute(hidden, [{"number": n, "at_ms": n} for n in range(50)])
    export_study(engine, slug=task, out=out, options=ExportOptions(), actor="test")


def _copies(rows: pl.DataFrame, people: range) -> pl.DataFrame:
    names = pl.DataFrame({"participant": [f"p{number:06}" for number in people]})
    return names.join(rows.drop("participant"), how="cross")


def _bytes_each(rows: pl.DataFrame, encoding: str = "utf-8", **options: Any) -> int:
    return len(_copies(rows, range(1)).write_csv(**options).encode(encoding))


def _zipped(folder: Path) -> ZipFile:
    return ZipFile(folder / "data.zip", "w", ZIP_DEFLATED, compresslevel=1)


def _add_table(
    archive: ZipFile,
    name: str,
    rows: pl.DataFrame,
    people: int,
    encoding: str = "utf-8",
    **options: Any,
) -> None:
    with archive.open(name, "w", force_zip64=True) as stream:
        # With one such character, Python takes four bytes for every other in the same text.
        stream.write("\ufeff🌱\n".encode(encoding))
        for start in range(0, people, _PEOPLE_PER_WRITE):
            part = _copies(rows, range(start, min(start + _PEOPLE_PER_WRITE, people)))
            stream.write(part.write_csv(include_header=start == 0, **options).encode(encoding))


def _one_table(folder: Path, share: float, rows: pl.DataFrame, **options: Any) -> int:
    people = int(share * min(_FULL_BYTES / _bytes_each(rows, **options), MAX_SESSIONS))
    with _zipped(folder) as archive:
        _add_table(archive, "all.csv", rows, people, **options)
    return people


def _a_file_each(folder: Path, share: float) -> int:
    people = int(share * _FULL_BYTES / _bytes_each(_raw_rows()))
    with _zipped(folder) as archive:
        for number in range(people):
            rows = _copies(_raw_rows(), range(number, number + 1))
            archive.writestr(f"{number}.csv", rows.write_csv())
    return people


def _sorted_by_trial(folder: Path, share: float) -> int:
    people = int(share * _FULL_BYTES / _bytes_each(_raw_rows()))
    with _zipped(folder) as archive, archive.open("all.csv", "w", force_zip64=True) as stream:
        for number, row in enumerate(_raw_rows().iter_slices(1)):
            stream.write(_copies(row, range(people)).write_csv(include_header=not number).encode())
    return people


def _parquet(folder: Path, share: float) -> int:
    """Distinct times, so that the file is as large as an upload can be."""
    people = int(share * 30_000)
    rows = _copies(_raw_rows(), range(people))
    times = np.random.default_rng(0).random((2, rows.height))
    rows = rows.with_columns(resp_reactiontime=times[0], click_reactiontime=times[1])
    rows.write_parquet(folder / "all.parquet", row_group_size=rows.height)
    return people


def _workbook(folder: Path, share: float) -> int:
    """Nearly as many rows as a sheet can hold."""
    people = int(share * 2_700)
    with xlsxwriter.Workbook(folder / "all.xlsx", {"constant_memory": True}) as book:
        sheet, rows = book.add_worksheet(), _copies(_raw_rows(), range(people))
        sheet.write_row(0, 0, rows.columns)
        for number, row in enumerate(rows.iter_rows(), start=1):
            sheet.write_row(number, 0, row)
    return people


SHAPES: dict[str, Callable[[Path, float], int]] = {
    "a file each": _a_file_each,
    "one table": lambda folder, share: _one_table(folder, share, _raw_rows()),
    "short rows": lambda folder, share: _one_table(
        folder, share, _raw_rows()[_NEEDED], float_precision=3
    ),
    "UTF-16": lambda folder, share: _one_table(
        folder, share, _raw_rows(), encoding="utf-16-le", separator="\t"
    ),
    "the most people": lambda folder, share: _one_table(folder, share, _raw_rows().head(60)),
    "sorted by trial": _sorted_by_trial,
    "Parquet": _parquet,
    "a workbook": _workbook,
}
"""Each writes a share of the largest such input into a folder, and says how many people it has."""
