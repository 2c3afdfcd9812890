"""A study's files of frozen predictions, which an export carries as they are."""

from pathlib import Path

from sqlalchemy import select

from yoked.datasets.files import FoundFiles
from yoked.datasets.snapshot import Snapshot
from yoked.db.tables.predictions import frozen_predictions
from yoked.tasks.formats import file_error

_MOST_MB = 200


def write_frozen_files(snapshot: Snapshot, folder: Path) -> None:
    files = select(*frozen_predictions.c["name", "file"]).filter_by(study_id=snapshot.study.id)
    for name, content in snapshot.connection.execute(files):
        (folder / "predictions").mkdir(exist_ok=True)
        (folder / "predictions" / name).write_bytes(content)


def take_frozen_files(found: FoundFiles) -> dict[str, bytes]:
    """By name. They are no longer passed over."""
    if sum(file.location.stat().st_size for file in found.frozen) > _MOST_MB * 2**20:
        problem = f"the frozen predictions take more than {_MOST_MB} MB. Keep only the newest."
        raise file_error(found.frozen[0].name, problem)
    for file in found.frozen:
        found.passed_over.pop(file.name, None)
    return {file.name: file.location.read_bytes() for file in found.frozen}
