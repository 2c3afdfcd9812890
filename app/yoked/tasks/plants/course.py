"""A session's dial trials as arrays, with the rules and held-out plants that they imply."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yoked.stats.circular import Angles, circular_mean, signed
from yoked.tasks.plants.settings import PICTURES, PlantSettings

SUMMERS, WINTERS = slice(0, None, 2), slice(1, None, 2)
"""Within any phase, each plant's summer trial is followed by its winter trial."""


@dataclass(frozen=True, kw_only=True)
class Course:
    """The dial trials so far. The phases' slices reach past them until the phases have ended."""

    plant: NDArray[np.int64]
    location: Angles
    feedback: Angles
    """NaN where none was shown."""
    response: Angles
    block_trials: int
    a: slice
    b: slice
    retest: slice

    def __len__(self) -> int:
        return len(self.plant)

    def ended(self, phase: slice) -> bool:
        return bool(phase.stop <= len(self))

    @property
    def begun_phases(self) -> list[slice]:
        return [phase for phase in (self.a, self.b, self.retest) if phase.start < len(self)]

    @property
    def ended_phases(self) -> list[slice]:
        return [phase for phase in self.begun_phases if self.ended(phase)]

    @cached_property
    def rule_a(self) -> float:
        return self._rule(self.a)

    @cached_property
    def rule_b(self) -> float:
        return self._rule(self.b)

    @property
    def rule_shift(self) -> float:
        return signed(self.rule_b - self.rule_a)

    @property
    def held_out(self) -> NDArray[np.bool_]:
        """Which trials of A ask for the winter of a plant whose winter is never shown."""
        plants, withheld = self.plant[self.a], np.isnan(self.feedback[self.a])
        taught = np.zeros(PICTURES, np.bool_)
        taught[plants[WINTERS][~withheld[WINTERS]]] = True
        return np.asarray(withheld & ~taught[plants])

    def ring(self, phase: slice) -> NDArray[np.int64]:
        """The plants of a phase, in the order of their summers around the dial."""
        plants, first = np.unique(self.plant[phase], return_index=True)
        return plants[np.argsort(self.location[phase][first])]

    def _rule(self, phase: slice) -> float:
        locations = self.location[phase]
        winters = locations[WINTERS]
        return circular_mean(winters - locations[SUMMERS][: len(winters)])


def read_course(settings: PlantSettings, trials: pl.DataFrame) -> Course:
    b_start = settings.blocks_a * settings.block_trials
    retest_start = b_start + settings.blocks_b * settings.block_trials
    end = retest_start + settings.blocks_retest * settings.block_trials
    plant, location, feedback, response = (
        trials.get_column(name).to_numpy()[:end]
        for name in ("plant", "location_rad", "feedback_rad", "response_rad")
    )
    return Course(
        plant=plant,
        location=location,
        feedback=feedback,
        response=response,
        block_trials=settings.block_trials,
        a=slice(0, b_start),
        b=slice(b_start, retest_start),
        retest=slice(retest_start, end),
    )
