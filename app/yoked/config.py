"""The server's own settings, read from `YOKED_*` variables."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


def _default_data_dir() -> Path:
    return Path("/var/lib/yoked") if os.geteuid() == 0 else Path.home() / ".local/share/yoked"


class Config(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="YOKED_", env_ignore_empty=True, frozen=True, protected_namespaces=()
    )

    database_url: SecretStr | None = Field(
        default=None, description="Postgres. Without it, a private cluster runs in the data folder."
    )
    database_password_file: Path | None = Field(
        default=None, description="A file that holds the password which the URL lacks."
    )
    data_dir: Path = Field(
        default_factory=_default_data_dir,
        description="Holds the private cluster, the list of erasures, and caches.",
    )
    models_dir: Path | None = Field(
        default=None, description="The lab's own models. Unset, it is `models` in the data folder."
    )
    model_seconds: float = Field(
        default=60, gt=0, description="The longest that a lab's model may take over one twin."
    )
    model_memory_mb: int = Field(
        default=2048, gt=0, description="The most memory that a lab's model's process may take."
    )
    public_url: str = Field(
        default="http://localhost:8000",
        description="The address at which participants reach this server.",
    )
    backup_dir: Path | None = Field(
        default=None, description="Where the worker keeps scheduled backups. Unset, it makes none."
    )
    backup_every_hours: float = Field(default=6, gt=0, description="Time between those backups.")
    backup_keep_days: float = Field(
        default=30, gt=0, description="Older ones are deleted, but never the newest."
    )
    prolific_token: SecretStr | None = Field(
        default=None, description="Lets the dashboard reconcile, approve and pay on Prolific."
    )
    prolific_api_url: str = Field(
        default="https://api.prolific.com/api/v1/", description="Where Prolific's API is."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="warning", description="The least serious messages that are logged."
    )

    @field_validator("public_url")
    @classmethod
    def _only_a_host(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^/\s?#]+/?", url):
            raise ValueError(
                "Give https:// or http:// and a host, as in https://study.your-lab.org, and "
                "nothing after it. Yoked cannot be served under a path, so give it its own host."
            )
        return url.rstrip("/")

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @property
    def erasure_ledger(self) -> Path:
        """Kept outside the database, so that restoring a backup cannot undo an erasure."""
        return self.data_dir / "erasures.log"

    @property
    def address_file(self) -> Path:
        """Holds the public URL of this folder's server, for other commands."""
        return self.data_dir / "address"

    def with_database(self, url: str) -> "Config":
        return self.model_copy(update={"database_url": SecretStr(url)})


def process_config() -> Config:
    """For what holds throughout a process, whichever database it works on: the lab's models."""
    names = ("DATA_DIR", "MODELS_DIR", "MODEL_SECONDS", "MODEL_MEMORY_MB")
    return _read_config(*(os.environ.get(f"YOKED_{name}") for name in names))


@lru_cache(maxsize=1)
def _read_config(*_variables: str | None) -> Config:
    return Config()


def models_dir() -> Path:
    config = process_config()
    return (config.models_dir or config.data_dir / "models").expanduser().absolute()
