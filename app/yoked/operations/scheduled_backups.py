"""The backups that the worker makes by itself."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import Engine

from yoked.config import Config
from yoked.db.locks import lock
from yoked.operations.backup import back_up

_NAME_FORMAT = "scheduled-%Y%m%dT%H%M%S%z.dump"
BEFORE_RESTORE_FORMAT = "before-restore-%Y%m%dT%H%M%S.%f%z.dump"


def scheduled_backups(folder: Path) -> dict[Path, timedelta]:
    """Each one's age, newest first."""
    return _ages(folder, "scheduled-????????T??????+0000.dump", _NAME_FORMAT)


def _ages(folder: Path, pattern: str, name_format: str) -> dict[Path, timedelta]:
    """By name, as copying a folder changes its files' times."""
    now = datetime.now(UTC)
    files = sorted(folder.glob(pattern), reverse=True)
    return {file: now - datetime.strptime(file.name, name_format).astimezone() for file in files}


def back_up_if_due(config: Config, engine: Engine) -> None:
    if config.backup_dir is None:
        return
    with engine.begin() as connection:
        lock(connection, "scheduled backup")
        ages = scheduled_backups(config.backup_dir)
        if ages and min(ages.values()) < timedelta(hours=config.backup_every_hours):
            return
        back_up(config, engine, config.backup_dir / datetime.now(UTC).strftime(_NAME_FORMAT))
        # These too hold people who have been erased since.
        saved = "before-restore-????????T??????.??????+0000.dump"
        ages |= _ages(config.backup_dir, saved, BEFORE_RESTORE_FORMAT)
        # Only now, so that old backups are never deleted while new ones fail.
        for file, age in ages.items():
            if age > timedelta(days=config.backup_keep_days):
                file.unlink()
