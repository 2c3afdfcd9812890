"""What the plant task's charts have in common."""

from collections.abc import Sequence
from itertools import accumulate

from yoked.tasks.charts import TWIN_COLOURS, Guide
from yoked.tasks.records import TwinSpec

DIAL_PHASES = {"a": "Task A", "b": "Task B", "retest": "Retest"}


def twin_colour(twin: TwinSpec) -> str:
    """The same under either protocol."""
    return TWIN_COLOURS[("live", "rich", "lazy", "fitted").index(twin.name)]


def phase_guides(lengths: Sequence[int]) -> list[Guide]:
    """A line at the start of each phase, on an axis that counts from 1."""
    starts = accumulate(lengths, initial=0)
    return [
        Guide(start + 0.5, title)
        for title, start in zip(DIAL_PHASES.values(), starts, strict=False)
    ]
