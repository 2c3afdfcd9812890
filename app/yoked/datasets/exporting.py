"""Exports a study, in any format, from one snapshot."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl
from sqlalchemy import Engine

from yoked.accounts.audit import audit
from yoked.datasets.bids import write_bids
from yoked.datasets.codebook import codebook_markdown, codebook_table
from yoked.datasets.columns import utc_text
from yoked.datasets.description import DESCRIPTION_FILE, SOURCE_FOLDER, Description
from yoked.datasets.frozen_files import write_frozen_files
from yoked.datasets.hosted_map import refresh_readings
from yoked.datasets.own_files import FOLDER, files_sheet, pictures_table, write_files
from yoked.datasets.psych_ds import write_psych_ds
from yoked.datasets.snapshot import Snapshot, exported_sessions, open_snapshot
from yoked.datasets.staging import staged
from yoked.datasets.stored_tables import identifiers_table, study_tables
from yoked.datasets.table import FileTable
from yoked.datasets.task_layout import write_task_layout
from yoked.datasets.workbook import write_workbook
from yoked.datasets.writers import write_csv, write_parquet
from yoked.errors import YokedError
from yoked.lab.markers import CLOCK_EVENT
from yoked.sessions.free_text import WITHHELD
from yoked.sessions.marking import count_tests, notes_on_tests
from yoked.studies.spec import StudySpec
from yoked.studies.store import get_study
from yoked.studies.versions import Version
from yoked.tasks.factors import factors_of
from yoked.tasks.protocol import AnyTask
from yoked.twins.backlog import sessions_behind

_FORMATS = {
    "csv": "CSV, for R or Python",
    "parquet": "Parquet",
    "xlsx": "Workbook, for Excel",
    "psych-ds": "Psych-DS",
    "bids": "BIDS",
}


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    format: str = "csv"
    include_simulated: bool = False
    identifiers: bool = False
    free_text: bool = True
    dates: bool = True
    wait: bool = True
    """For twins that are behind. Otherwise they leave as they are stored."""


@dataclass(frozen=True, kw_only=True)
class Exported:
    sessions: int
    simulated: bool
    notes: Sequence[str]


def export_formats(task: AnyTask) -> dict[str, str]:
    """Titles by name."""
    layouts = [each for each in task.formats() if not factors_of(task) and each.holds(task)]
    # BIDS is made of onsets, and only an uploaded experiment itself knows when it drew what.
    own = {name: title for name, title in _FORMATS.items() if name != "bids" or not task.open_ended}
    return own | {each.name: f"{each.title} (finished sessions only)" for each in layouts}


def check_format(task: AnyTask, name: str) -> None:
    if name not in (formats := export_formats(task)):
        raise YokedError(f"This study has no format {name!r}. Use one of: {', '.join(formats)}.")


def sessions_awaited(engine: Engine, slug: str, options: ExportOptions) -> list[int]:
    """Those whose twins the export would wait for."""
    refresh_readings(engine)
    with engine.connect() as connection:
        study = get_study(connection, slug)
        check_format(study.version.task, options.format)
        if not (options.wait and options.format in _FORMATS):
            return []
        chosen = exported_sessions(
            connection, study=study, include_simulated=options.include_simulated
        )
        return sessions_behind(connection, chosen)


def export_study(
    engine: Engine,
    *,
    slug: str,
    out: Path,
    options: ExportOptions,
    actor: str,
    progress: Callable[[int], None] = lambda _rows: None,
) -> Exported:
    """Write a folder or, if `out` is named as one, a zip or a workbook.

    Call `catch_up` on `sessions_awaited` first: only quick twins are trained here.
    """
    suffix = out.suffix.lower()
    if suffix == ".xlsx" and options.format != "xlsx":
        raise YokedError(f"{out} names a workbook, but {options.format} is written as a folder.")
    with engine.connect() as connection:
        check_format(get_study(connection, slug).version.task, options.format)
    if options.format == "bids" and not options.identifiers:
        # Such a folder is published whole, beside recordings of people's brains.
        options = replace(options, free_text=False, dates=False)
    with (
        staged(out) as draft,
        open_snapshot(
            engine,
            slug=slug,
            include_simulated=options.include_simulated,
            free_text=options.free_text,
            dates=options.dates,
            trains=options.wait and options.format in _FORMATS,
        ) as snapshot,
    ):
        folder = draft.with_name(f"{draft.name}.parts") if suffix in (".zip", ".xlsx") else draft
        folder.mkdir()
        description = _write(snapshot, options, folder, progress)
        if suffix == ".zip":
            _zip(folder, draft)
        elif suffix == ".xlsx":
            (folder / f"{slug}.xlsx").rename(draft)
        listed = snapshot.results if description.participants is None else description.participants
        detail = f"Exported as {options.format}"
        detail += ", with recruiters' identifiers." if options.identifiers else "."
        with engine.begin() as connection:
            audit(connection, actor=actor, action="export", study=slug, detail=detail)
        return Exported(
            sessions=len(listed),
            simulated=description.holds_simulated_sessions,
            notes=description.notes,
        )


def _write(
    snapshot: Snapshot, options: ExportOptions, folder: Path, progress: Callable[[int], None]
) -> Description:
    if options.format == "bids":
        (source := folder / SOURCE_FOLDER).mkdir()
        description = _write(snapshot, replace(options, format="csv"), source, progress)
        write_bids(snapshot, description, folder, identifying=options.identifiers)
        return description
    private = [identifiers_table(snapshot)] if options.identifiers else []
    pictures = pictures_table(snapshot)
    if options.format != "xlsx":
        write_files(snapshot, folder)
        # Only the dates say who began after the freeze, and so may be scored.
        if options.dates:
            write_frozen_files(snapshot, folder)
    if options.format in _FORMATS:
        description = _describe(snapshot, options, list(snapshot.shortfalls()))
        tables = [replace(t, parts=_counted(t, progress)) for t in study_tables(snapshot) + private]
        contents = files_sheet(snapshot) if options.format == "xlsx" else []
        _write_tables(description, [*tables, *pictures, *contents], folder)
    else:
        layout = next(each for each in snapshot.task.formats() if each.name == options.format)
        description = write_task_layout(snapshot, layout, _describe(snapshot, options, []), folder)
        # Apart from the participants' files, all of which outside scripts will read.
        for table in private:
            (folder / "private").mkdir()
            names = {code: name for name, code in (description.participant_codes or {}).items()}
            rows = (b.with_columns(pl.col("participant").replace(names)) for b in table.batches())
            write_csv(rows, folder / "private" / f"{table.name}.csv")
        for table in pictures:
            write_csv(table.batches(), folder / FOLDER / f"{table.name}.csv")
        files = FileTable("Each participant's file", f"{layout.title}.", (layout.row_model,), ())
        _write_markdown_codebook(description, [files, *pictures, *private], folder)
    if options.format != "xlsx":
        (folder / DESCRIPTION_FILE).write_text(description.as_json(), encoding="utf-8")
    return description


def _write_tables(description: Description, tables: Sequence[FileTable], folder: Path) -> None:
    codebook = codebook_table(tables)
    if description.format == "xlsx":
        file = folder / f"{description.latest.slug}.xlsx"
        write_workbook(description, [*tables, codebook], file)
    elif description.format == "psych-ds":
        write_psych_ds(description, tables, folder)
        _write_markdown_codebook(description, tables, folder)
    else:
        write = write_csv if description.format == "csv" else write_parquet
        for table in tables:
            write(table.batches(), folder / f"{table.name}.{description.format}")
        write_csv(codebook.batches(), folder / f"{codebook.name}.csv")


def _write_markdown_codebook(
    description: Description, tables: Sequence[FileTable], folder: Path
) -> None:
    (folder / "codebook.md").write_text(codebook_markdown(description, tables), encoding="utf-8")


def _counted(table: FileTable, progress: Callable[[int], None]) -> Iterator[pl.DataFrame]:
    for part in table.parts:
        yield part
        progress(part.height)


def _describe(snapshot: Snapshot, options: ExportOptions, notes: list[str]) -> Description:
    simulated = sum(result.facts.kind == "simulated" for result in snapshot.results.values())
    marking = f"{simulated} of the sessions are SIMULATED, not people. The column kind marks them."
    withholding = (
        f"Free text reads {WITHHELD}: typed answers, the reasons for overrides and what was set "
        "aside. A researcher's CSV export has it."
    )
    undated = (
        "The sessions' dates are left out, and so are any frozen predictions, which cannot be "
        f"scored without them. Each person's {CLOCK_EVENT} counts from their earliest."
    )
    tests = count_tests(snapshot.connection, study_id=snapshot.study.id)
    sources = {n: dict(each.sources) for n, each in snapshot.versions.items() if each.sources}
    return Description(
        software="Yoked",
        engine_version=snapshot.task.engine_version,
        exported_at=utc_text(datetime.now(UTC)),
        format=options.format,
        holds_simulated_sessions=simulated > 0,
        test_sessions=tests,
        reading=json.loads(snapshot.task.reading or "null"),
        notes=[
            *([marking] if simulated else []),
            *([] if options.free_text else [withholding]),
            *([] if options.dates else [undated]),
            *notes_on_tests(tests),
            *notes,
        ],
        versions={
            number: _full_spec(version, secrets=options.identifiers)
            for number, version in snapshot.versions.items()
        },
        sources=sources or None,
    )


def _full_spec(version: Version, *, secrets: bool) -> StudySpec:
    recruiter = version.spec.recruiter
    return version.spec.model_copy(
        update={
            "settings": version.task.settings.model_dump(mode="json", exclude_none=True),
            # By what may leave, so that a secret which is added later stays in.
            "recruiter": recruiter if secrets else type(recruiter)(name=recruiter.name),
        }
    )


def _zip(folder: Path, file: Path) -> None:
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
