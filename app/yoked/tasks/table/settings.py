"""The map, and what reading the table found. With these, a study needs neither file again."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, Self

from pydantic import Field, create_model, model_validator

from yoked.tasks.columns import Response, Schema, Step, Trial, optional
from yoked.tasks.formats import column_key
from yoked.tasks.table.map import TableMap

EVERYONE, WHOLE_SESSION = "all", "session"


class Input(Schema):
    column: str
    levels: tuple[str, ...] = Field((), description="For text. Each is a feature, 0 or 1.")
    span: tuple[float, float] = Field((0, 0), description="The numbers that become −1 and 1.")
    ever_empty: bool = False


class TableSettings(Schema):
    map: TableMap = TableMap(response="response", correct="correct")
    conditions: tuple[str, ...] = Field((EVERYONE,), min_length=1)
    phases: tuple[tuple[str, int], ...] = Field(
        ((WHOLE_SESSION, 1),),
        min_length=1,
        description="In their usual order, each with the most trials that anyone did in it.",
    )
    held_out: tuple[str, ...] = ()
    inputs: tuple[Input, ...] = ()
    contexts: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    rewarded: tuple[str, ...] = Field((), description="The options that have a reward column.")
    reward_span: tuple[float, float] = Field((0, 1), description="Those that become 0 and 1.")

    @model_validator(mode="after")
    def _as_read(self) -> Self:
        if tuple(each.column for each in self.inputs) != self.map.inputs:
            raise ValueError("These follow from the table. To change them, import it again.")
        return self


def plain_names(names: Sequence[str], prefix: str = "") -> dict[str, str]:
    """For each, a name that is safe for a column or a file, and unlike the others."""
    bare = (re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name)) for name in names)
    plain = [re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:40] for name in bare]
    if len({column_key(each) for each in plain} - {""}) < len(names):
        plain = [f"{number:03}_{each}".rstrip("_") for number, each in enumerate(plain, 1)]
    return {name: prefix + each for name, each in zip(names, plain, strict=True)}


def input_columns(columns: Sequence[str]) -> dict[str, str]:
    return plain_names(columns, "input_")


def reward_columns(options: Sequence[str]) -> dict[str, str]:
    return plain_names(options, "reward_")


@lru_cache(maxsize=256)
def trial_models(settings_json: str) -> tuple[Any, Any, Any]:
    """Of the step, the response and the trial."""
    settings = TableSettings.model_validate_json(settings_json)
    source, one_of = settings.map, Literal.__getitem__
    answer: Any = one_of(settings.options) if settings.options else float
    limits: dict[str, Any] = dict(zip(("ge", "le"), source.bounds, strict=False))
    unit = ", in radians from 0 to 2π" if source.unit else ""
    step: dict[str, Any] = {
        "phase": (one_of(tuple(dict(settings.phases))), Step.model_fields["phase"])
    }
    for each, name in zip(settings.inputs, input_columns(source.inputs).values(), strict=True):
        shown: Any = one_of(each.levels) if each.levels else float
        about = Field(description=f"What was shown: the source's {each.column}.")
        step[name] = (shown | None if each.ever_empty else shown, about)
    if settings.contexts:
        about = Field(description=f"The context that was shown: the source's {source.context}.")
        step["context"] = (one_of(settings.contexts), about)
    step["correct"] = (answer | None, optional(f"The right answer{unit}, if any.", **limits))
    step["feedback"] = (bool, Field(description="Whether the outcome was shown."))
    for option, name in reward_columns(settings.rewarded).items():
        step[name] = (float | None, optional(f"What the option {option} would have earned."))
    if source.reward:
        step["reward"] = (float | None, optional("What the chosen option earned."))
    given = (answer | None, optional(f"The answer{unit}. Empty for a missed trial.", **limits))
    step_model = create_model("TableStep", __base__=Step, **step)
    response_model = create_model("TableResponse", __base__=Response, response=given)
    bases: Any = (Trial, response_model, step_model)
    trial_model = create_model("TableTrial", __base__=bases, phase=step["phase"])
    return step_model, response_model, trial_model
