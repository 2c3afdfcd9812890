"""A study's files of frozen predictions, which an export carries as they are."""

from pathlib import Path

from sqlalchemy import select

from yoked.datasets.snapshot import Snapshot
from yoked.db.tables.predictions import frozen_predictions


def write_frozen_files(snapshot: Snapshot, folder: Path) -> None:
    files = select(*frozen_predictions.c["name", "file"]).filter_by(study_id=snapshot.study.id)
    for name, content in snapshot.connection.execute(files):
        (folder / "predictions").mkdir(exist_ok=True)
        (folder / "predictions" / name).write_bytes(content)
