"""The designs of a sweep: which settings can vary, and the study that each combination makes."""

import json
import math
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import combinations, product
from typing import Any

from pydantic import Field, JsonValue

from yoked.analysis.grid import split_levels
from yoked.analysis.settings import schema_for
from yoked.errors import FieldError, TooLargeError, YokedError
from yoked.models.registry import model_names
from yoked.recruitment.expected import MINUTES_BESIDE_THE_TRIALS
from yoked.studies.changes import overlap
from yoked.studies.designs import whole_design
from yoked.studies.spec import StudySpec
from yoked.studies.validation import bind_task, check_design, parse_spec
from yoked.studies.versions import Version, targets_of
from yoked.tasks.adaptive import AdaptiveSettings
from yoked.tasks.columns import Schema
from yoked.tasks.factors import cells_of, settings_at
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json
from yoked.tasks.visits import visits_of

MOST_DESIGNS, MOST_MODELS = 36, 12
USUAL_PEOPLE, FEWEST_PEOPLE, MOST_PEOPLE = 40, 10, 1_000

# One for each kind of account. Networks that are special cases of each other cannot be told apart.
UNLIKE_MODELS = ("rehearsal", "delta", "exemplar", "latent_context")
# On one core, for a model of the library.
_FIT_SECONDS_PER_TRIAL, _CHOICE_SECONDS = 7e-5, 0.2


class NewDesignSweep(Schema):
    vary: dict[str, list[JsonValue]] = Field(
        default={},
        description="The values of each design setting, by a path such as `phases.b.blocks`. The "
        "study's own design is always among those tried.",
    )
    models: list[str] = Field(
        default=[],
        max_length=MOST_MODELS,
        description=f"By default those of the study's twins, and {', '.join(UNLIKE_MODELS)}.",
    )
    people: int = Field(
        default=USUAL_PEOPLE,
        ge=FEWEST_PEOPLE,
        le=MOST_PEOPLE,
        description="How many are simulated from each model, in each condition of each design.",
    )
    pilot: str | None = Field(
        default=None,
        description="A study of the same task, to whose real people the models are fitted for "
        "their parameters. By default they are fitted to the task's simulated players.",
    )


@dataclass(frozen=True, eq=False)
class CandidateDesign:
    changes: Json
    """By path. Empty for the study's own design, if the grid does not hold that."""
    spec: StudySpec
    task: AnyTask

    @cached_property
    def targets(self) -> dict[str, int]:
        return targets_of(self.spec, self.task)

    @property
    def cells(self) -> list[str]:
        return list(self.targets)

    @property
    def words(self) -> str:
        changes = (f"{path} = {value_text(value)}" for path, value in self.changes.items())
        return ", ".join(changes) or "as it was when swept"

    @cached_property
    def minutes(self) -> float:
        """For one person, with the pages around the trials, averaged over the cells."""
        arms = [cells_of(self.task)[name].task for name in self.cells]
        visits = (visit for arm in arms for visit in visits_of(arm))
        return sum(visit.minutes + MINUTES_BESIDE_THE_TRIALS for visit in visits) / len(arms)

    def is_that_of(self, spec: StudySpec, task: AnyTask) -> bool:
        """And with the same cells run."""
        same = whole_design(self.spec, self.task) == whole_design(spec, task)
        return same and self.cells == list(targets_of(spec, task))

    def seconds(self, models: int) -> float:
        """Roughly what one person of every model takes."""
        arms = [cells_of(self.task)[name].task for name in self.cells]
        fits = (models + 2) * _FIT_SECONDS_PER_TRIAL
        each = (fits * a.phase_ends()[-1] + _CHOICE_SECONDS * len(a.remix.blocks) for a in arms)
        return models * sum(each) / len(arms)


def design_with(version: Version, changes: Json) -> CandidateDesign:
    """Raises FieldError."""
    return _design_with(version, json.dumps(changes))


@lru_cache(maxsize=256)
def _design_with(version: Version, written: str) -> CandidateDesign:
    """Each setting is overridden as a level of a factor would override it."""
    changes = json.loads(written)
    factors = {path: {"": _nested(path, value)} for path, value in changes.items()}
    try:
        after = settings_at(version.task, factors, dict.fromkeys(factors, ""))
    except LookupError as error:
        raise FieldError({"settings": f"Nothing in that list is called {error}."}) from None
    before = version.task.settings.model_dump(mode="json")
    settings = {name: own for name, own in version.spec.settings.items() if name in after}
    settings |= {name: own for name, own in after.items() if (name, own) not in before.items()}
    task = bind_task(spec := version.spec.model_copy(update={"settings": settings}))
    usual, known = max(version.targets.values()), cells_of(version.task)
    targets = {
        name: version.targets.get(name, usual * (name not in known)) for name in cells_of(task)
    }
    return CandidateDesign(changes, with_targets(spec, task, targets), task)


def _nested(path: str, value: Any) -> Any:
    return reduce(lambda inner, key: {key: inner}, reversed(path.split(".")), value)


def with_targets(spec: StudySpec, task: AnyTask, targets: Mapping[str, int]) -> StudySpec:
    """From those of the cells. A cap on enrolments that is below them is dropped."""
    by_condition: dict[str, dict[str, int]] = {}
    for name, cell in cells_of(task).items():
        by_condition.setdefault(cell.condition, {})[name] = targets.get(name, 0)
    written = {
        name: target
        for condition, own in by_condition.items()
        for name, target in (
            own if len(set(own.values())) > 1 else {condition: max(own.values())}
        ).items()
        if target
    }
    too_low = (spec.max_enrolments or math.inf) < sum(targets.values())
    return spec.model_copy(
        update={"targets": written} | ({"max_enrolments": None} if too_low else {})
    )


def make_designs(
    version: Version, vary: Mapping[str, Sequence[JsonValue]]
) -> list[CandidateDesign]:
    """Every combination, and the study's own design. Raises if any could not be saved."""
    version.task.require_schedule()
    for path, values in vary.items():
        if not values:
            raise FieldError({path: "Give at least one value."})
    for one, other in combinations(vary, 2):
        if overlap(one, other):
            raise FieldError({other: f"This overlaps with {one}. Vary one of the two."})
    if (count := math.prod(map(len, vary.values()))) > MOST_DESIGNS:
        raise TooLargeError(
            f"These values make {count:,} designs, and a sweep may have {MOST_DESIGNS}. "
            "Give fewer values."
        )
    distinct: dict[str, CandidateDesign] = {}
    for values in (*product(*vary.values()), ()):
        design = _checked(version, dict(zip(vary, values, strict=False)))
        whole = json.dumps(whole_design(design.spec, design.task), sort_keys=True)
        distinct.setdefault(whole, design)
    if count > 1 and len(distinct) == 1:
        problem = "All these values give the same design. Does a factor override the setting?"
        raise FieldError(dict.fromkeys(vary, problem))
    return sorted(distinct.values(), key=lambda design: bool(design.changes))


def _checked(version: Version, changes: Json) -> CandidateDesign:
    try:
        design = design_with(version, changes)
        check_design(parse_spec(design.spec.model_dump()), unless_in=version)
    except FieldError as error:
        path, problem = next(iter(error.problems.items()))
        top = path.removeprefix("settings.").partition(".")[0]
        blamed = [each for each in changes if each.partition(".")[0] == top] or [*changes, path]
        tried = ", ".join(f"{name} = {value_text(own):.60}" for name, own in changes.items())
        raise FieldError({blamed[0]: f"{tried} will not do. {problem}"}) from None
    return design


def variable_settings(task: AnyTask) -> dict[str, Any]:
    """By path, each setting that can be varied, with its value now."""
    settings = task.settings.model_dump(mode="json") | task.spelt_out()
    if isinstance(task.settings, AdaptiveSettings):
        settings["adaptive"] = task.adaptive.model_dump(mode="json")
    return dict(_leaves(settings, ""))


def _leaves(table: Json, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
            continue
        items = value if isinstance(value, list) else []
        named = [dict(item) for item in items if isinstance(item, dict) and "name" in item]
        if not named:
            yield prefix + name, value
        for item in named:
            yield from _leaves(item, f"{prefix}{name}.{item.pop('name')}.")


def read_values(text: str) -> list[Any]:
    """As a study file's list would have them. Plain words need no quotes, nor numbers commas."""

    def as_list(items: str) -> list[Any] | None:
        try:
            return list(tomllib.loads(f"values = [{items}]")["values"])
        except (ValueError, RecursionError):
            return None

    if (whole := as_list(text)) is not None:
        return whole
    return [value for word in split_levels(text) for value in as_list(word) or [word]]


def value_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def usual_models(version: Version) -> list[str]:
    twins = (twin.model for twin in version.twins)
    return [each for each in dict.fromkeys([*twins, *UNLIKE_MODELS]) if each in model_names()]


def checked_models(version: Version, asked: Sequence[str]) -> list[str]:
    models, known = list(dict.fromkeys(asked or usual_models(version))), model_names()
    for model in models:
        if model not in known:
            problem = f"No model is called {model!r:.60}. Choose from: {', '.join(known)}."
            raise FieldError({"models": problem})
        try:
            schema_for(version.task, model)
        except YokedError as error:
            raise FieldError({"models": str(error)}) from None
    return models
