"""What a task provides, if it wishes, for a study to be planned before anyone is paid."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from yoked.stats.power import Effect
from yoked.stats.samples import mean_with_margin
from yoked.tasks.charts import Curve
from yoked.tasks.panels import Figure, Table
from yoked.tasks.records import Json, Scalar


@dataclass(frozen=True, kw_only=True)
class Forecast:
    predictions: Sequence[Figure]
    """What the twins do as the design changes."""
    predicted_means: Sequence[Table]
    """The same in numbers."""
    effects: Sequence[Effect]
    """The main tests, as people are expected to meet them."""
    included_share: float
    """Of those who finish."""
    assumptions: Sequence[tuple[str, str]]
    """Each with a word or two that name it."""


class Planner(ABC):
    """The web process uses this too, so engines are imported inside the steps."""

    @abstractmethod
    def steps(self) -> Sequence[Callable[[], Json]]:
        """The simulations, in pieces of about a second. Each gives the same result every time."""

    @abstractmethod
    def forecast(self, results: Sequence[Json]) -> Forecast:
        """From the result of each step, in order. It trains nothing."""


def curves_table(curves: Sequence[Curve], *, name: str, title: str) -> Table:
    """The means of curves that share their x values, a row for each curve."""
    rows: list[list[Scalar]] = []
    for curve in curves:
        means, _, counts = mean_with_margin(np.asarray(curve.values, np.float64))
        label = ", ".join(filter(None, (curve.facet, curve.series)))
        rows.append([label, *(float(m) if n else None for m, n in zip(means, counts, strict=True))])
    header = ["Learner", *(f"{x:g}" for x in curves[0].x)]
    return Table(name=name, title=title, header=header, rows=rows, folded=True)
