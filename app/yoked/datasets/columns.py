"""The columns that do not come from a task, and what any model says of its columns."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import BaseModel, BeforeValidator, Field

from yoked.sessions.messages import Event, Status
from yoked.studies.recruiting import Outcome
from yoked.tasks.columns import Schema, table_schema


def utc_text(time: datetime | str) -> str:
    """A time without a zone is taken to be in UTC, as its column says."""
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


UtcTime = Annotated[str, BeforeValidator(utc_text)]


class Who(Schema):
    participant: str = Field(
        min_length=1,
        max_length=200,
        description="A random code for a session collected by Yoked; the source's identifier for "
        "an imported one, unless that said who the person is.",
    )
    kind: Literal["real", "simulated"] = Field(
        default="real", description="Whether a person or a program did the session."
    )


class Assignment(Who):
    study_version: int = Field(
        default=1, ge=1, le=1_000_000, description="The study version that the session began with."
    )
    condition: str | None = Field(
        default=None, description="Empty for someone who did not get past the checks."
    )


class Progress(Assignment):
    status: Status = Field(description="Only a `finished` session is complete.")


class Verdict(Schema):
    included: bool = Field(description="Whether the session counts in the results.")
    exclusion_reason: str | None = Field(
        default=None,
        description="Why it does not: one of the task's reasons, `incomplete` or `by_researcher`.",
    )
    flags: str | None = Field(
        default=None, description="Doubts about the data, separated by spaces. They exclude nobody."
    )
    trials: int = Field(description="The number of trials stored.")
    points: int = Field(description="The points earned in them.")


class SessionColumns(Schema):
    seed: int | None = Field(
        default=None,
        ge=0,
        description="The random seed of the twins and, for someone not yoked, of the schedule.",
    )
    yoked_to: str | None = Field(
        default=None,
        max_length=200,
        description="The `participant` whose trials this person was given, in the study that "
        "`yoking` names or else in this one. Empty if they were not yoked, or the donor is erased.",
    )
    in_lab: bool = Field(default=False, description="An experimenter started the session.")
    override_included: bool | None = Field(
        default=None, description="A researcher's decision to include or exclude, if there was one."
    )
    override_reason: str | None = Field(default=None, description="The reason that they gave.")
    done_twice: bool = Field(
        default=False,
        description="A second, different answer to some trial was set aside, or a restore made the "
        "person start anew.",
    )
    screen_out_reason: Outcome | None = Field(
        default=None, description="The check that was failed."
    )
    check_attempts: int = Field(
        default=0, ge=0, le=1_000, description="Tries at the comprehension check."
    )
    runs: int = Field(default=0, ge=0, le=1_000_000, description="Times that the page was loaded.")
    device_kind: Literal["desktop", "tablet", "phone"] | None = Field(
        default=None, description="As the browser reported it."
    )
    device_width_px: int | None = Field(default=None, ge=0, description="At consent.")
    device_height_px: int | None = Field(default=None, ge=0, description="At consent.")
    device_automated: bool | None = Field(
        default=None, description="The browser said that a program was driving it."
    )
    consented_at: UtcTime | None = Field(default=None, description="The time of consent, in UTC.")
    finished_at: UtcTime | None = Field(default=None, description="When they finished, in UTC.")


class Participation(SessionColumns, Progress):
    """What is known of a session and cannot be derived from its trials, so an import keeps it."""


class Repeated(Schema):
    done_twice: bool = Field(
        description="The trial was shown twice, or a second answer to it was set aside. "
        "The first answer stands."
    )


class WhichTwin(Schema):
    twin: str = Field(description="The twin's name in the study.")
    protocol: str = Field(description="What it learned from.")


class TwinState(WhichTwin):
    trials_seen: int = Field(description="How many of the person's trials it has been through.")
    diverged: bool = Field(description="Its weights ran away, so it is left out of means.")


class TwinPosition(WhichTwin):
    trial_index: int = Field(description="The trial's position in the schedule, from 0.")


class Answer(Who):
    question: str = Field(max_length=200, description="The question's key in the study.")
    answer: str | None = Field(
        default=None, description="The chosen option's value, or what was typed."
    )
    is_number: bool = Field(default=False, description="The answer was given as a whole number.")


class SessionEvent(Event, Who):
    number: int = Field(
        ge=-10_000,
        le=200_000,
        description="Counts up within the run. The server's own are below 0.",
    )


class SetAside(Who):
    trial_index: int | None = Field(
        default=None, ge=0, le=2**31 - 1, description="The trial that it claimed to be."
    )
    reason: str = Field(description="`conflict` (a second answer), `invalid` or `late`.")
    problem: str = Field(description="What was wrong.")
    payload: str = Field(description="What the browser sent.")


class Identity(Who):
    recruiter: str = Field(description="The service that sent the person, or `import`.")
    person_id: str = Field(description="The recruiter's identifier for the person.")
    submission_id: str | None = Field(default=None, description="For this submission.")
    project_id: str | None = Field(default=None, description="For the study.")


@dataclass(frozen=True, kw_only=True)
class Column:
    name: str
    dtype: pl.DataType
    description: str
    rules: dict[str, Any]
    """In the words of JSON Schema: `enum`, `minimum` and so on."""
    nullable: bool


@cache
def columns_of(*models: type[BaseModel]) -> tuple[Column, ...]:
    """The models' columns, one after another. Of two with one name, the first counts."""
    columns: dict[str, Column] = {}
    for model in models:
        properties = model.model_json_schema(by_alias=False)["properties"]
        for name, field in model.model_fields.items():
            choices = properties[name].get("anyOf", [properties[name]])
            column = Column(
                name=field.serialization_alias or name,
                dtype=table_schema(model)[name],
                description=field.description or "",
                rules=choices[0],
                nullable={"type": "null"} in choices,
            )
            columns.setdefault(column.name, column)
    return tuple(columns.values())


def schema_of(*models: type[BaseModel]) -> pl.Schema:
    return pl.Schema({column.name: column.dtype for column in columns_of(*models)})
