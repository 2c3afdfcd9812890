"""A twin's settings: which there are, whether they are right, and how long they take to train."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from threading import Semaphore
from typing import Any, Literal, get_args, get_origin

from pydantic import Field, create_model
from pydantic.fields import FieldInfo

from yoked.analysis.sandbox import contained
from yoked.errors import ThrottledError, YokedError
from yoked.models.contract import ModelDescription, describe
from yoked.models.population import Sharing
from yoked.models.registry import Source, find_model, load
from yoked.models.running import LANES
from yoked.printing import capitalised
from yoked.tasks.columns import Schema
from yoked.tasks.factors import arms_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.twins import Twin

MOST_TWIN_SECONDS = 30
MOST_LIVE_SECONDS = 0.05
"""For one trial. A twin that takes longer is trained in the background."""

_PASSES = Field(
    default=1, ge=1, le=1000, description="Times through each phase with feedback before the next."
)
# Each request that waits for a model to load holds a connection that participants may need.
_loading = Semaphore(3)


def twin_digest(task: AnyTask, twin: Twin) -> str:
    """A stored twin is rebuilt when this changes: with its settings, its model or its task."""
    try:
        code = find_model(twin.model).digest
    except YokedError:
        code = ""
    return hashlib.sha256(f"{twin.recipe} {code} {task.engine_version}".encode()).hexdigest()[:16]


@lru_cache(maxsize=128)
def description_of(source: Source) -> ModelDescription:
    """A lab's model is imported in another process for this, so it can take seconds."""
    if source.is_ours:
        return described_here(source)
    if not _loading.acquire(blocking=False):
        raise ThrottledError("The lab's models are still being loaded. Try again in a minute.")
    try:
        return contained(source, described_here, once=True)(source)
    finally:
        _loading.release()


@lru_cache(maxsize=128)
def described_here(source: Source) -> ModelDescription:
    return describe(load(source))


@lru_cache(maxsize=128)
def settings_schema(description: ModelDescription, encoding: type[Schema]) -> type[Schema]:
    """Where a model and a task's encoding share a name, the setting is the model's."""
    fields: dict[str, Any] = {"passes": (int, _PASSES)}
    fields |= {parameter.name: parameter.as_field() for parameter in description.parameters}
    for name, field in encoding.model_fields.items():
        fields.setdefault(name, (field.annotation, field))
    schema: type[Schema] = create_model("TwinSettings", __base__=Schema, **fields)
    return schema


def schema_for(task: AnyTask, model: str) -> type[Schema]:
    description = description_of(find_model(model))
    require_suited(task, model, description)
    return settings_schema(description, task.encoding_model)


def about_setting(name: str, field: FieldInfo) -> tuple[str, str]:
    """Its title and its description."""
    words = capitalised(name.replace("init_", "initial_").replace("_", " "))
    options = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    listed = f" One of: {', '.join(options)}." if options else ""
    return field.title or words, (field.description or f"{words}.") + listed


def require_suited(task: AnyTask, model: str, description: ModelDescription) -> None:
    if task.layout.kind not in description.suits:
        raise YokedError(
            f"The model {model} suits responses of the kind {' or '.join(description.suits)}, "
            f"but those of the {task.name} task are of the kind {task.layout.kind}."
        )


@dataclass(frozen=True)
class Speed:
    """Roughly how long a model takes on one core. It sizes jobs, and limits what is asked for."""

    step_seconds: float
    """For one member, trained alone."""
    shared_by: Sharing = "none"

    def seconds(self, steps: int, points: int = 1, sessions: int = 1) -> float:
        members = points * sessions
        if self.shared_by == "lanes":
            return steps * self.step_seconds * min(members, 4 * math.ceil(members / LANES))
        alike = sessions * (1 + (points - 1) / 50) if self.shared_by == "points" else members
        return steps * self.step_seconds * alike + members * 5e-5


def library_speed(task: AnyTask, source: Source, settings: Mapping[str, Any]) -> Speed:
    model: Any = load(source)
    return Speed(model.step_seconds(task.layout, settings))


def steps_of(task: AnyTask, settings: Mapping[str, Any]) -> int:
    """In its longest arm."""
    trials = max(arm.phase_ends()[-1] for arm in arms_of(task).values())
    return int(settings.get("passes", 1) * trials)


def estimated_seconds(task: AnyTask, twin: Twin) -> float | None:
    """For a whole session, which a live twin may have to start afresh. None for a lab's model."""
    try:
        if not (source := find_model(twin.model)).is_ours:
            return None
        settings = vars(schema_for(task, twin.model)(**twin.settings))
        speed = library_speed(task, source, settings)
    except Exception:  # Training it will then say what is wrong, whether with it or its task.
        return None
    return speed.seconds(steps_of(task, settings))


def cost_problems(task: AnyTask, twin: Twin, most: float = MOST_TWIN_SECONDS) -> Iterator[str]:
    if (estimate := estimated_seconds(task, twin)) and estimate > most:
        yield (
            f"This twin would take about {estimate:,.0f} s for each person, and the limit is "
            f"{most:g} s. Ask for fewer passes or a smaller network."
        )
