"""Exports, imports, and made-up files in Holton's layout."""

from functools import cache
from itertools import count

import openpyxl
import polars as pl

from yoked.analysis.players import play_offline
from yoked.datasets.exporting import ExportOptions, export_study, sessions_awaited
from yoked.datasets.importing import import_dataset
from yoked.datasets.reading import read_dataset
from yoked.papers.holton.files import HoltonFormat
from yoked.papers.holton.task import HoltonTask
from yoked.tasks.plants.settings import PlantSettings
from yoked.twins.advance import catch_up

FORMATS = ("csv", "parquet", "xlsx", "psych-ds", "holton")
AWKWARD_TEXT = "=1+1 \"double\", 'single';\r\n漢字 🌱 \0 <script>alert(1)</script> _x0041_ "


def export(engine, out, *, slug="study", progress=lambda _rows: None, **options):
    """As the command does it."""
    chosen = ExportOptions(**options)
    catch_up(engine, sessions_awaited(engine, slug, chosen))
    export_study(
        engine,
        slug=slug,
        out=out,
        options=chosen,
        actor="test",
        progress=progress,
    )
    return out


def load(engine, slug, *paths):
    with engine.begin() as connection:
        return import_dataset(connection, slug=slug, dataset=read_dataset(paths))


def table(folder, name):
    file, text = folder / f"{name}.csv", {"participant": pl.String}
    return pl.read_csv(file, infer_schema_length=None, schema_overrides=text)


def all_text(folder):
    texts = []
    for file in folder.rglob("*.*"):
        if file.suffix == ".xlsx":
            texts += [str(list(sheet.values)) for sheet in openpyxl.load_workbook(file)]
        else:
            is_parquet = file.suffix == ".parquet"
            texts.append(pl.read_parquet(file).write_csv() if is_parquet else file.read_text())
    return "\n".join(texts)


@cache
def whole_session(condition):
    task = HoltonTask(PlantSettings())
    sessions = (play_offline(task, condition, seed) for seed in count())
    whole = (session for session in sessions if len(session.trials) == task.phase_ends()[-1])
    return next(session for session in whole if not task.exclusion(session))


def holton_rows(participant="p1", condition="near"):
    """One participant's file."""
    task = HoltonTask(PlantSettings())
    rows = HoltonFormat().write(task, whole_session(condition), simulated=False)
    return rows.with_columns(participant=pl.lit(participant))
