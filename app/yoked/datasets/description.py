"""The part of every export that says which study it holds and what wrote it."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from yoked import __version__
from yoked.datasets.columns import Answer, Participation
from yoked.studies.spec import StudySpec
from yoked.tasks.table.settings import TableSettings

DESCRIPTION_NAME = "study"
DESCRIPTION_FILE = f"{DESCRIPTION_NAME}.json"
SOURCE_FOLDER = "sourcedata"
"""Where a BIDS export holds a plain one."""


class Description(BaseModel):
    software: Literal["Yoked"]
    software_version: str = __version__
    engine_version: int = 1
    """Of the task's measures and twins."""
    exported_at: str = ""
    format: str
    holds_simulated_sessions: bool = False
    test_sessions: int = 0
    """How many are left out because a researcher marked them as tests."""
    notes: list[str] = Field(default_factory=list)
    versions: dict[int, StudySpec] = Field(min_length=1)
    """By number, with every setting of the task filled in."""
    reading: TableSettings | None = None
    """For an uploaded experiment, the options, levels and scales that its map has found."""
    sources: dict[int, dict[str, str]] | None = None
    """By version, the digests of the code that chose its adaptive blocks, where it has any."""
    # The rest come only with a task's own layout, which has no place for them.
    participants: list[Participation] | None = None
    answers: list[Answer] | None = None
    participant_codes: dict[str, str] | None = None
    """Each `participant` as Yoked knows it, by the name that the layout gives it."""

    @model_validator(mode="after")
    def _one_history(self) -> Self:
        self.versions = dict(sorted(self.versions.items()))
        if list(self.versions) != list(range(1, len(self.versions) + 1)):
            raise ValueError("The versions must be numbered 1, 2, 3 and so on.")
        if len({spec.task for spec in self.versions.values()}) > 1:
            raise ValueError("All versions must be of one task.")
        return self

    @property
    def latest(self) -> StudySpec:
        return self.versions[len(self.versions)]

    def as_json(self) -> str:
        unused = {name for name, value in self if value is None}
        return self.model_dump_json(indent=2, exclude=unused) + "\n"
