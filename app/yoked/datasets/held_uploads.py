"""Uploaded tables that wait on the server's disk while a researcher works out their map."""

import re
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import orjson

from yoked.config import Config
from yoked.errors import NotFoundError

KEPT_HOURS = 24
_NAME = r"[0-9a-z]{1,32}"


@dataclass(frozen=True)
class HeldUpload:
    """Only the account that sent it can find it."""

    key: str
    folder: Path

    @classmethod
    def keep(cls, config: Config, account_id: int, files: Path) -> Self:
        key = secrets.token_hex(12)
        held = cls(key, _root(config) / f"{account_id}-{key}")
        held.folder.mkdir(mode=0o700, parents=True)
        shutil.copytree(files, held.files)
        return held

    @classmethod
    def find(cls, config: Config, account_id: int, key: str) -> Self:
        forget_old_uploads(config)
        folder = _root(config) / f"{account_id}-{key}"
        if not (re.fullmatch(_NAME, key) and folder.is_dir()):
            raise NotFoundError(
                f"These files were discarded, or were left for over {KEPT_HOURS} hours. Upload "
                "them again on the Import page."
            )
        return cls(key, folder)

    @property
    def files(self) -> Path:
        return self.folder / "files"

    def note(self, name: str, contents: Any) -> None:
        draft = self.folder / f"{name}.{secrets.token_hex(4)}"
        draft.write_bytes(orjson.dumps(contents))
        draft.rename(self.folder / f"{name}.json")

    def noted(self, name: str) -> Any:
        file = self.folder / f"{name}.json"
        return (
            orjson.loads(file.read_bytes()) if re.fullmatch(_NAME, name) and file.exists() else None
        )

    def keep_only(self, name: str) -> None:
        """The files and their preview may hold personal details that the map left out."""
        shutil.rmtree(self.files, ignore_errors=True)
        for file in self.folder.iterdir():
            if file.stem != name:
                file.unlink(missing_ok=True)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def forget_old_uploads(config: Config) -> None:
    for folder in _root(config).glob("*-*"):
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > KEPT_HOURS * 3600:
                shutil.rmtree(folder, ignore_errors=True)


def _root(config: Config) -> Path:
    return config.data_dir / "uploads"
