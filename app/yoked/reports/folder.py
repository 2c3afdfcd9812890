"""Writes a report and its tables to a folder, replacing nothing but an earlier analysis."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from yoked.datasets.codebook import codebook_table
from yoked.datasets.table import FileTable
from yoked.datasets.writers import write_csv, write_parquet
from yoked.errors import ConflictError

REPORT_FILE = "report.html"
_CODEBOOK_FILE = "codebook.csv"
_USUAL_FILES = (REPORT_FILE, _CODEBOOK_FILE, "participants.csv", "twins.csv", "tests.csv")
_FILES_TAG = '<meta name="yoked-files" content="{}">'


def require_room(folder: Path, names: Iterable[str] = _USUAL_FILES) -> None:
    """Call it before long work too, so that a bad place is found out at once."""
    if folder.exists() and not folder.is_dir():
        raise ConflictError(f"{folder} is a file. Name a folder.")
    earlier = _earlier_files(folder)
    for name in names:
        if name not in earlier and (folder / name).exists():
            raise ConflictError(
                f"{folder / name} exists, and is not from an earlier analysis. "
                "Choose another folder."
            )


def write_folder(
    folder: Path, *, report: str, tables: Sequence[FileTable], large: Sequence[FileTable] = ()
) -> None:
    """`large` tables are written as Parquet."""
    by_file = {f"{table.name}.csv": table for table in tables}
    by_file |= {f"{table.name}.parquet": table for table in large}
    by_file[_CODEBOOK_FILE] = codebook_table([*tables, *large])
    names = [REPORT_FILE, *by_file]
    require_room(folder, names)
    stale = _earlier_files(folder) - set(names)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".yoked-", dir=folder) as scratch:
        listed = report.replace("<title>", f"{_FILES_TAG.format(' '.join(names))}\n<title>", 1)
        Path(scratch, REPORT_FILE).write_text(listed, encoding="utf-8")
        for name, table in by_file.items():
            write = write_csv if name.endswith(".csv") else write_parquet
            write(table.batches(), Path(scratch, name))
        for name in names:
            Path(scratch, name).replace(folder / name)
    for name in stale:
        (folder / name).unlink()


def _earlier_files(folder: Path) -> set[str]:
    """A report lists the files that were written with it."""
    report = folder / REPORT_FILE
    if not report.is_file():
        return set()
    opening, closing = _FILES_TAG.encode().split(b"{}")
    listed = report.read_bytes().partition(opening)[2].partition(closing)[0].split()
    return {file.name for file in folder.iterdir() if bytes(Path(file.name)) in listed}
