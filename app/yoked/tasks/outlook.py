"""What a task may say about how its studies are planned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from yoked.stats.power import AssumedEffect
from yoked.tasks.charts import Guide

if TYPE_CHECKING:
    from yoked.tasks.protocol import AnyTask


@dataclass(frozen=True, kw_only=True)
class Axis:
    """Something to vary, so that a plan shows how the predictions depend on it."""

    title: str
    levels: Sequence[float]
    design: "Callable[[float], AnyTask] | None" = None
    """The task at a level. Simulated people are then drawn too."""
    setting: str = ""
    """Or else a setting of the twins' encoding."""
    guides: Sequence[Guide] = ()


@dataclass(frozen=True, kw_only=True)
class Outlook:
    people: int = 200
    """Simulated finishers in each condition. They give the effects and the share excluded."""
    schedules: int = 24
    """On which each twin is trained, for each condition and level."""
    axis: Axis | None = None
    measures: Sequence[str] = ()
    """Those that are predicted. By default, the task's headlines."""
    effects: Sequence[AssumedEffect] | None = None
    """Published ones, in place of the task's contrasts on simulated people."""
    about_people: str = (
        "They are a simple learning model with some guessing, and are not calibrated on real "
        "people. Take the effects as a first guess."
    )
