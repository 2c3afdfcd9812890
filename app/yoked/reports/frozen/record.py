"""All that is frozen, but for the models' source. It is stored, so a field can only be added."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import Field

from yoked.stats.prediction import Expected, Interval, difference_interval
from yoked.stats.result import Alternative
from yoked.tasks.cohorts import Contrast
from yoked.tasks.columns import Schema
from yoked.tasks.records import Json


class Prediction(Schema):
    """One model's, for the mean of one measure among the included people of one cell."""

    model: str
    measure: str
    cell: str
    mean: float
    sd: float
    simulated: int
    binary: bool
    people: int
    """How many are expected to have the measure, at the targets."""
    low: float
    high: float

    @property
    def expected(self) -> Expected:
        return Expected(self.mean, self.sd, self.simulated, self.binary)


class PlannedTest(Schema):
    name: str
    title: str
    measure: str
    groups: list[str]
    alternative: Alternative | None
    crossing: list[tuple[str, ...]]
    effect: tuple[int, ...]
    within: dict[str, int] = Field(default={})
    repeated: list[str] = Field(default=[])
    term: str = ""
    against: float | None = None

    @property
    def contrast(self) -> Contrast:
        return Contrast(**vars(self))

    @property
    def method(self) -> str:
        if self.within:
            factors = " × ".join(["group", *self.within])
            return f"Mixed ANOVA ({factors}), type III, on {', '.join(self.repeated)}"
        if self.against is not None:
            return f"One-sample t-test of everyone against {self.against:g}, two-sided"
        if not self.alternative:
            return "Factorial ANOVA, type III" if self.crossing else "One-way ANOVA"
        first, second = self.groups
        sides = {"greater": f"{first} > {second}", "less": f"{first} < {second}"}
        side = f"one-sided: {sides[self.alternative]}" if self.alternative in sides else "two-sided"
        return f"Student's t-test, {side}"


class Record(Schema):
    slug: str
    title: str
    frozen_at: datetime
    yoked_version: str
    version: int
    design_key: str
    design: Json
    """As a study file would have it, with every default written out."""
    methods: str
    targets: dict[str, int]
    exclusions: dict[str, str]
    hypotheses: str
    tests: list[PlannedTest]
    alpha: float
    measures: dict[str, str]
    """Their titles."""
    models: list[str]
    assumptions: dict[str, str]
    predictions: list[Prediction]
    included_shares: dict[str, float]
    recovery: dict[str, float]
    """For each model that can do the task, the chance of coming first when it is true."""
    code: dict[str, str]
    test_sessions: int
    earlier_digests: list[str]

    @property
    def date(self) -> str:
        return f"{self.frozen_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"

    def of(self, model: str, measure: str, cell: str) -> Prediction | None:
        alike = (
            p for p in self.predictions if (p.model, p.measure, p.cell) == (model, measure, cell)
        )
        return next(alike, None)

    @property
    def pairs(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each measure and two groups that a test compares, once."""
        between = (t for t in self.tests if not (t.crossing or t.within) and t.against is None)
        two = (each for each in between if len(each.groups) == 2)
        return list(dict.fromkeys((each.measure, tuple(each.groups)) for each in two))

    def difference(
        self, model: str, measure: str, cells: Sequence[str], people: Sequence[int] = ()
    ) -> Interval | None:
        """With so many people in each of the two, or else at the targets."""
        groups = [own for cell in cells if (own := self.of(model, measure, cell))]
        if len(groups) < 2:
            return None
        counts = people or [each.people for each in groups]
        return difference_interval([each.expected for each in groups], counts)
