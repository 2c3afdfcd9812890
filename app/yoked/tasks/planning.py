"""What a task provides, if it wishes, for a study to be planned before anyone is paid."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from yoked.stats.power import Effect
from yoked.tasks.panels import Figure
from yoked.tasks.records import Json


@dataclass(frozen=True, kw_only=True)
class Forecast:
    predictions: Sequence[Figure]
    """What the twins do as the design changes."""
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
