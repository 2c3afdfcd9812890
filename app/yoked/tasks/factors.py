"""A study's factors. Each level overrides settings, and the factors cross with the conditions.

One level of every factor makes an arm, which is the task under those settings. An arm in one of
the task's conditions makes a cell. A study without factors has one arm, which has no name.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import combinations, product
from typing import Any, NamedTuple

from yoked.tasks.cohorts import Cohorts, Contrast, crossed_cells
from yoked.tasks.outlook import Outlook
from yoked.tasks.panels import Panel
from yoked.tasks.protocol import AnyTask, Task
from yoked.tasks.records import Json, cell_name

Factors = Mapping[str, Mapping[str, Json]]
"""By factor and level, the settings that differ."""

_MOST_PLANNED_PEOPLE = 300
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")


class Cell(NamedTuple):
    condition: str
    arm: str
    levels: Mapping[str, str]
    task: AnyTask


def crossed(task: AnyTask, factors: Factors) -> AnyTask:
    """The task as a whole study sees it: its conditions are the cells.

    Whatever concerns one session needs that session's arm instead.
    """
    return _crossed_class(type(task))(task, factors) if factors else task


def arms_of(task: AnyTask) -> Mapping[str, AnyTask]:
    return task.arms if isinstance(task, Crossed) else {"": task}


def arm_of(task: AnyTask, arm: str | None) -> AnyTask:
    return task.arms[arm] if arm and isinstance(task, Crossed) else task


def cells_of(task: AnyTask) -> Mapping[str, Cell]:
    if isinstance(task, Crossed):
        return task.cells
    return {condition: Cell(condition, "", {}, task) for condition in task.conditions()}


def factors_of(task: AnyTask) -> Factors:
    return task.factors if isinstance(task, Crossed) else {}


def design_of(task: AnyTask) -> Json:
    """All that decides what people are shown. Sessions are pooled only if it is the same."""
    settings: Json = task.settings.model_dump(mode="json")
    if not isinstance(task, Crossed):
        return settings
    return {
        "factors": sorted(task.factors),
        "arms": {n: design_of(t) for n, t in task.arms.items()},
    }


def combinations_of(factors: Factors) -> Iterator[dict[str, str]]:
    """In the factors' alphabetical order, so that moving one in a file renames no cell."""
    names = sorted(factors)
    for levels in product(*(factors[name] for name in names)):
        yield dict(zip(names, levels, strict=True))


def settings_at(task: AnyTask, factors: Factors, levels: Mapping[str, str]) -> Json:
    """A list that other settings stand for is spelt out, once a level names one of its items."""
    settings: Json = task.settings.model_dump(mode="json")
    for name, standing_in in task.shorthands.items():
        if any(isinstance(factors[each][level].get(name), dict) for each, level in levels.items()):
            settings = {key: value for key, value in settings.items() if key not in standing_in}
            settings[name] = task.spelt_out()[name]
    for factor, level in levels.items():
        settings = _overridden(settings, factors[factor][level])
    return settings


def _overridden(value: Any, changes: Any) -> Any:
    """A table changes only what it names, also in a list whose items have names."""
    if not isinstance(changes, dict):
        return changes
    if isinstance(value, dict):
        return value | {name: _overridden(value.get(name), own) for name, own in changes.items()}
    if not isinstance(value, list):
        return changes
    names = [item.get("name") if isinstance(item, dict) else None for item in value]
    if strangers := [name for name in changes if name not in names]:
        raise LookupError(strangers[0])
    return [
        _overridden(item, changes.get(name, {})) if name else item
        for name, item in zip(names, value, strict=True)
    ]


class Crossed(Task[Any, Any, Any]):
    """Mixed in before a task's own class, which still answers for what all arms share."""

    subgroups = {}  # noqa: RUF012

    def __init__(self, task: AnyTask, factors: Factors) -> None:
        super().__init__(task.settings)
        self.uncrossed, self.factors = task, factors
        self.with_reading(task.reading, excludes_early_ends=task.excludes_early_ends)
        self.arms: dict[str, AnyTask] = {}
        self.levels: dict[str, dict[str, str]] = {}
        for levels in combinations_of(factors):
            own = task.settings_model.model_validate(settings_at(task, factors, levels))
            arm = cell_name(*levels.values())
            self.levels[arm] = levels
            self.arms[arm] = type(task)(own).with_reading(
                task.reading, excludes_early_ends=task.excludes_early_ends
            )

    def __reduce__(self) -> Any:
        return crossed, (self.uncrossed, self.factors)

    @cached_property
    def cells(self) -> dict[str, Cell]:
        return {
            cell_name(condition, arm): Cell(condition, arm, self.levels[arm], task)
            for condition in self.uncrossed.conditions()
            for arm, task in self.arms.items()
        }

    def conditions(self) -> Sequence[str]:
        return list(self.cells)

    def shortened(self) -> Any:
        raise NotImplementedError("Each arm is shortened by itself.")

    def fewest_trials(self) -> int:
        return min(arm.fewest_trials() for arm in self.arms.values())

    def minutes(self) -> int:
        return max(arm.minutes() for arm in self.arms.values())

    def headlines(self) -> Mapping[str, str]:
        return {
            name: title for arm in self.arms.values() for name, title in arm.headlines().items()
        }

    def contrasts(self) -> Sequence[Contrast]:
        """Every main effect and interaction, for each headline."""
        names = ["condition", *sorted(self.factors)]
        crossing = [(cell.condition, *cell.levels.values()) for cell in self.cells.values()]
        varied = [at for at in range(len(names)) if len({levels[at] for levels in crossing}) > 1]
        return [
            Contrast(
                f"{measure}_anova_{'_by_'.join(names[at] for at in effect)}",
                f"{title[0].lower()}{title[1:]}, {' × '.join(names[at] for at in effect)}",
                measure,
                self.conditions(),
                None,
                crossing,
                effect,
            )
            for measure, title in self.headlines().items()
            for size in range(len(varied))
            for effect in combinations(varied, size + 1)
        ]

    def tests_to_plan(self) -> Sequence[Contrast]:
        return self.contrasts()

    def outlook(self) -> Outlook:
        """Published effects and a task's own axis are for one arm, and so do not apply."""
        own = [arm.outlook() for arm in self.arms.values()]
        return Outlook(
            people=min(own[0].people, _MOST_PLANNED_PEOPLE),
            measures=list(dict.fromkeys(name for each in own for name in each.measures)),
            **({"about_people": own[0].about_people} if own[0].effects is None else _SIMULATED),
        )

    def study_panels(self, sample: Cohorts) -> Sequence[Panel]:
        return ()

    def methods(self) -> str:
        crossing = " and ".join(
            f"{name} ({', '.join(self.factors[name])})" for name in sorted(self.factors)
        )
        sentences = {name: _SENTENCE_END.split(arm.methods()) for name, arm in self.arms.items()}
        first, *others = sentences.values()
        shared = [each for each in first if all(each in own for own in others)]
        apart = [
            f"With {levels_in_words(self.levels[name])}: {words}"
            for name, own in sentences.items()
            if (words := " ".join(each for each in own if each not in shared))
        ]
        design = (
            f"The conditions ({', '.join(self.uncrossed.conditions())}) were crossed between "
            f"participants with {crossing}."
        )
        return " ".join([design, *shared, *apart])

    def tests_in_words(self, conditions: Collection[str]) -> str:
        unrun = ", ".join(cell for cell in self.cells if cell not in conditions)
        tested = any(crossed_cells(each, conditions) for each in self.contrasts())
        return (
            f"These cells were not run: {unrun}. "
            * bool(unrun)
            + "Main effects and interactions were tested by analysis of variance with type III "
            "sums of squares. "
            * tested
            + "Each arm was analysed by itself"
            + " as well" * tested
            + ", and no test was corrected for multiple comparisons."
        )


_SIMULATED: Json = {
    "about_people": "They are simulated, and nothing is known of how real people respond to this "
    "study's factors. Take the effects as a first guess."
}


def levels_in_words(levels: Mapping[str, str]) -> str:
    return ", ".join(f"{factor} = {level}" for factor, level in levels.items())


@cache
def _crossed_class(kind: type[AnyTask]) -> Any:
    return type(f"Crossed{kind.__name__}", (Crossed, kind), {})
