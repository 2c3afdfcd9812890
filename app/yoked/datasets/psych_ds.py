"""Writes tables as a Psych-DS dataset."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from yoked.datasets.codebook import codebook_rows
from yoked.datasets.description import Description
from yoked.datasets.table import FileTable
from yoked.datasets.writers import write_csv
from yoked.tasks.records import Json


def write_psych_ds(description: Description, tables: Sequence[FileTable], folder: Path) -> None:
    (folder / "data").mkdir()
    study = _name_value(description.latest.slug)
    for table in tables:
        name = f"study-{study}_description-{_name_value(table.name)}_data.csv"
        write_csv(table.batches(), folder / "data" / name)
    metadata = {
        "@context": "http://schema.org/",
        "@type": "Dataset",
        "name": description.latest.title,
        "description": " ".join(
            [
                f"A study of the {description.latest.task} task, "
                f"exported by Yoked {description.software_version}.",
                *description.notes,
            ]
        ),
        "dateCreated": description.exported_at,
        "variableMeasured": _variables(tables),
    }
    text = json.dumps(metadata, indent=2, ensure_ascii=False) + "\n"
    (folder / "dataset_description.json").write_text(text, encoding="utf-8")


def _name_value(name: str) -> str:
    """A value in a file's name may hold only letters and digits."""
    return re.sub(r"[^a-zA-Z0-9]", "", name)


def _variables(tables: Sequence[FileTable]) -> list[Json]:
    """Each name stands once, so a name with several meanings lists them by table."""
    meanings: dict[str, dict[str, str]] = {}
    for table in tables:
        for row in codebook_rows(table):
            meanings.setdefault(row.column, {}).setdefault(row.description, row.table)
    return [
        {
            "@type": "PropertyValue",
            "name": name,
            "description": " ".join(
                f"In {table}: {words}" if len(found) > 1 else words
                for words, table in found.items()
            ),
        }
        for name, found in meanings.items()
    ]
