"""The sets of plants and the phases in which they appear, and what each measure rests on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from yoked.printing import capitalised
from yoked.tasks.columns import Schema

PlantSet = Literal["a", "b", "c", "d"]
Feedback = Literal["both", "summer", "none"]
Hours = Annotated[float, Field(ge=0, le=24 * 365)]

PHASE_NAME = r"^[a-z][a-z0-9_]{0,23}$"
ONSET = "onset"


class Rule(Schema):
    shift_deg: float = Field(
        default=0.0, ge=-180, le=180, description="Its distance from rule A in every condition."
    )
    condition_shifts: float = Field(
        default=0.0, ge=-3, le=3, description="How many times the condition's shift is added."
    )

    def from_a_deg(self, shift_deg: float) -> float:
        total = self.shift_deg + self.condition_shifts * shift_deg
        return total if -180 < total <= 180 else 180 - (180 - total) % 360


class PlantPhase(Schema):
    name: str = Field(pattern=PHASE_NAME, description="Small letters, digits and `_`.")
    sets: tuple[PlantSet, ...] = Field(min_length=1, description="Those whose plants appear.")
    blocks: int = Field(default=10, ge=1, le=40, description="How often each plant appears.")
    order: Literal["interleaved", "blocked"] = Field(
        default="interleaved",
        description="Whether several sets are mixed in every block, or come one after another.",
    )
    feedback: Feedback = Field(default="both", description="The seasons that get feedback.")
    cued: bool = Field(
        default=False, description="A page announces this phase, and each change of set within it."
    )
    wait_hours: tuple[Hours, Hours] | None = Field(
        default=None,
        description="The least and the most time before this phase, which then begins a new visit.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.sets)) < len(self.sets):
            raise ValueError("sets names a set twice. List each once.")
        if self.name in (ONSET, "na", "nan", "null"):
            raise ValueError(f"{self.name} has another meaning in tables. Choose another name.")
        if self.wait_hours and self.wait_hours[0] >= self.wait_hours[1]:
            raise ValueError(
                "wait_hours needs the least time, and then a longer, such as 12 and 36."
            )
        return self


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """Blocks that are all alike: a whole phase, or one set's part of a blocked phase."""

    phase: PlantPhase
    sets: tuple[PlantSet, ...]
    first_block: int
    """Within its phase."""
    start: int
    stop: int

    @property
    def block_trials(self) -> int:
        return (self.stop - self.start) // self.phase.blocks

    @property
    def teaches(self) -> bool:
        """A rule can be learnt only from feedback in both seasons."""
        return self.phase.feedback == "both"

    @property
    def title(self) -> str:
        name = self.phase.name.replace("_", " ")
        title = f"Task {name.upper()}" if len(name) == 1 else capitalised(name)
        return title if self.sets == self.phase.sets else f"{title} {self.sets[0].upper()}"


@dataclass(frozen=True, eq=False)
class Design:
    """Stretches are named by their positions."""

    phases: Sequence[PlantPhase]
    given_rules: Mapping[str, Rule]
    plants: int
    """In each set."""

    @cached_property
    def stretches(self) -> list[Stretch]:
        return list(self._stretches())

    def _stretches(self) -> Iterator[Stretch]:
        start = 0
        for phase in self.phases:
            apart = [(each,) for each in phase.sets] if phase.order == "blocked" else [phase.sets]
            for at, sets in enumerate(apart):
                stop = start + 2 * self.plants * len(sets) * phase.blocks
                yield Stretch(
                    phase=phase, sets=sets, first_block=at * phase.blocks, start=start, stop=stop
                )
                start = stop

    @cached_property
    def first_met(self) -> dict[PlantSet, int]:
        met: dict[PlantSet, int] = {}
        for at, stretch in enumerate(self.stretches):
            met |= {name: at for name in sorted(stretch.sets) if name not in met}
        return met

    @cached_property
    def first_taught(self) -> dict[PlantSet, int]:
        taught = [(at, each) for at, each in enumerate(self.stretches) if each.teaches]
        return dict(sorted({name: at for at, each in taught[::-1] for name in each.sets}.items()))

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """Of the sets that appear."""
        every = {"a": Rule(), "b": Rule(condition_shifts=1), **self.given_rules}
        return {name: every[name] for name in self.first_met}

    @cached_property
    def transfers(self) -> dict[PlantSet, int]:
        """For each set that comes in later, the last stretch before it that taught."""
        return {
            name: max(earlier for earlier in range(at) if self.stretches[earlier].teaches)
            for name, at in self.first_met.items()
            if at and self.stretches[at].phase.feedback != "none"
        }

    @cached_property
    def retest(self) -> int | None:
        """The first in which A gets feedback in summer only, after B has been taught."""
        later = range(self.first_taught.get("b", len(self.stretches)), len(self.stretches))
        return next((at for at in later if self._retests_a(self.stretches[at])), None)

    @staticmethod
    def _retests_a(stretch: Stretch) -> bool:
        return "a" in stretch.sets and stretch.phase.feedback == "summer"

    @cached_property
    def rivals(self) -> list[PlantSet]:
        """The other sets that are taught before the retest."""
        return [
            name
            for name, at in self.first_taught.items()
            if name != "a" and at < (self.retest or 0)
        ]

    @cached_property
    def is_papers(self) -> bool:
        """Whether it is A, then B, then a retest of A, whatever their lengths and waits."""
        shape = [(each.sets, each.phase.feedback) for each in self.stretches]
        return shape == [(("a",), "both"), (("b",), "both"), (("a",), "summer")]

    @cached_property
    def has_onsets(self) -> bool:
        """Whether each plant was first seen either at the start or at one later time."""
        return len(self.first_met) == 2 and self.first_met["b"] > 0

    def check(self, *, conditions: int) -> None:
        """Raises ValueError."""
        first, met = self.stretches[0], tuple(self.first_met)
        if len({phase.name for phase in self.phases}) < len(self.phases):
            raise ValueError("Two phases have the same name. Give each its own.")
        if len(met) < 2 or met != get_args(PlantSet)[: len(met)]:
            raise ValueError("The phases must bring in two to four sets, in the order a, b, c, d.")
        if missing := [name for name in met[2:] if name not in self.given_rules]:
            raise ValueError(
                f"Set {missing[0]} has no rule. Add it to sets, with a shift_deg such as 90."
            )
        if not first.teaches or first.phase.wait_hours:
            raise ValueError("The first phase needs feedback in both seasons, and no wait.")
        if conditions > 1 and not any(rule.condition_shifts for rule in self.rules.values()):
            raise ValueError(
                "No rule depends on the condition, so all would be alike. In sets, give one "
                "condition_shifts of 1, or keep one condition."
            )


@cache
def papers_phases(a: int, b: int, retest: int) -> tuple[PlantPhase, ...]:
    return (
        PlantPhase(name="a", sets=("a",), blocks=a),
        PlantPhase(name="b", sets=("b",), blocks=b),
        PlantPhase(name="retest", sets=("a",), blocks=retest, feedback="summer"),
    )


@lru_cache(maxsize=256)
def design_for(
    phases: Sequence[PlantPhase], rules: Sequence[tuple[str, Rule]], plants: int
) -> Design:
    return Design(phases, dict(rules), plants)
