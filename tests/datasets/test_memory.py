"""An import of any shape, as large as the limits allow, fits in 1.5 GB."""

import shutil
import subprocess
import sys
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from tests.support.datasets import export, holton_rows
from tests.support.server import environment
from tests.support.studies import Person, make_study
from yoked.datasets.files import MAX_UNZIPPED_BYTES
from yoked.datasets.grouping import MAX_SESSIONS

pytestmark = pytest.mark.slow

MOST_BYTES = 1.5e9
FULL = int(MAX_UNZIPPED_BYTES * 0.98)
NEEDED = (
    *("participant", "condition", "index", "task_section", "feature_idx", "stimID", "feat_val"),
    *("noisy_feedback_value", "dial_resp", "correct_afc", "debrief_tools"),
)
READ = """
from yoked.datasets.reading import read_dataset
print(sum(len(session.trials) > 0 for session in read_dataset([folder]).sessions))
"""
# As the web server does it. Storing takes minutes and does not depend on the files' shape.
IMPORT = """
from yoked.config import Config
from yoked.datasets.transfers import import_folder
print(import_folder(Config(), "large", folder, "test").sessions)
"""
# Unlike `getrusage`, VmHWM does not count the parent's memory.
MEASURED = """
import pathlib, sys
folder = pathlib.Path(sys.argv[1])
{}
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def copies(rows, people):
    names = pl.DataFrame({"participant": [f"p{number:06}" for number in people]})
    return names.join(rows.drop("participant"), how="cross")


def zipped(folder):
    return ZipFile(folder / "data.zip", "w", ZIP_DEFLATED, compresslevel=1)


def one_table(folder, rows, *, encoding="utf-8", people=None, **options):
    people = people or FULL // len(copies(rows, [0]).write_csv(**options).encode(encoding))
    with zipped(folder) as archive, archive.open("all.csv", "w", force_zip64=True) as stream:
        for start in range(0, people, 500):
            part = copies(rows, range(start, min(start + 500, people)))
            text = part.write_csv(include_header=start == 0, **options)
            stream.write((text if start else "\ufeff🌱\n" + text).encode(encoding))
    return people


def a_file_each(folder):
    people = FULL // len(copies(holton_rows(), [0]).write_csv())
    with zipped(folder) as archive:
        for number in range(people):
            archive.writestr(f"{number}.csv", copies(holton_rows(), [number]).write_csv())
    return people


def sorted_by_trial(folder):
    people = FULL // len(copies(holton_rows(), [0]).write_csv())
    with zipped(folder) as archive, archive.open("all.csv", "w", force_zip64=True) as stream:
        for number, row in enumerate(holton_rows().iter_slices(1)):
            stream.write(copies(row, range(people)).write_csv(include_header=not number).encode())
    return people


def parquet(folder):
    """Distinct times, so that the file is as large as an upload can be."""
    people = 30_000
    rows = copies(holton_rows(), range(people))
    times = np.random.default_rng(0).random((2, rows.height))
    rows = rows.with_columns(resp_reactiontime=times[0], click_reactiontime=times[1])
    rows.write_parquet(folder / "all.parquet", row_group_size=rows.height)
    return people


def workbook(folder):
    """Nearly as many rows as a sheet can hold."""
    people = 2_700
    with xlsxwriter.Workbook(folder / "all.xlsx", {"constant_memory": True}) as book:
        sheet, rows = book.add_worksheet(), copies(holton_rows(), range(people))
        sheet.write_row(0, 0, rows.columns)
        for number, row in enumerate(rows.iter_rows(), start=1):
            sheet.write_row(number, 0, row)
    return people


SHAPES = {
    "a file each": a_file_each,
    "one table": lambda folder: one_table(folder, holton_rows()),
    "short rows": lambda folder: one_table(folder, holton_rows()[NEEDED], float_precision=3),
    "unicode text": lambda f: one_table(f, holton_rows(), encoding="utf-16-le", separator="\t"),
    "most people": lambda folder: one_table(folder, holton_rows().head(60), people=MAX_SESSIONS),
    "sorted by trial": sorted_by_trial,
    "parquet": parquet,
    "workbook": workbook,
}


def assert_fits(config, work, folder, people):
    command = [sys.executable, "-c", MEASURED.format(work), folder]
    sessions, peak_kib = map(int, subprocess.check_output(command, env=environment(config)).split())
    megabytes = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
    print(f"{people:,} people in {megabytes:,.0f} MB took {peak_kib * 1024 / 1e6:,.0f} MB")
    shutil.rmtree(folder)
    assert sessions == people
    assert peak_kib * 1024 < MOST_BYTES


@pytest.mark.parametrize("shape", SHAPES)
def test_raw_files_fit(config, tmp_path, shape):
    (folder := tmp_path / "upload").mkdir()
    assert_fits(config, READ, folder, SHAPES[shape](folder))


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_an_export_fits(config, engine, client, tmp_path, task):
    person = Person(client, make_study(engine, task=task, short=False)).start()
    hidden = ({"run": 1, "number": n, "name": "tab_hidden", "at_ms": n} for n in range(50))
    person.send(events=hidden)
    person.complete()
    small = export(engine, tmp_path / "small")
    names = ("participants", "trials", "answers", "events", "set_aside")
    tables = {name: pl.read_csv(small / f"{name}.csv", infer_schema=False) for name in names}
    people = FULL // sum(len(copies(rows, [0]).write_csv()) for rows in tables.values())
    (folder := tmp_path / "upload").mkdir()
    with zipped(folder) as archive:
        archive.write(small / "study.json", "study.json")
        for name, rows in tables.items():
            with archive.open(f"{name}.csv", "w", force_zip64=True) as stream:
                for start in range(0, people, 500):
                    part = copies(rows, range(start, min(start + 500, people)))
                    stream.write(part.write_csv(include_header=start == 0).encode())
    assert_fits(config, IMPORT, folder, people)
