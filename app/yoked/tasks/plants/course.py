"""A session's dial trials as arrays, picked out by their labels."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from yoked.lessons import Indices, Mask
from yoked.stats.circular import Angles, circular_mean, signed
from yoked.tasks.plants.design import Design, PlantSet
from yoked.tasks.plants.settings import PICTURES, PlantSettings

SUMMERS, WINTERS = slice(0, None, 2), slice(1, None, 2)
"""In any design, each plant's summer trial is followed by its winter trial."""


@dataclass(frozen=True, kw_only=True)
class Course:
    """The dial trials so far. A stretch is named by its position in the design."""

    design: Design
    plant: Indices
    location: Angles
    feedback: Angles
    """NaN where none was shown."""
    response: Angles
    stretch: Indices
    block: Indices
    """Within the stretch."""
    of_set: dict[PlantSet, Mask]
    _found: dict[Hashable, Indices] = field(default_factory=dict, init=False, repr=False)
    """What `winters` and `ring` have given, since every twin asks for the same."""

    def __len__(self) -> int:
        return len(self.plant)

    @cached_property
    def parts(self) -> list[slice]:
        """The trials of each stretch that has begun."""
        edges = [0, *np.flatnonzero(np.diff(self.stretch, append=-1)) + 1]
        return [slice(int(start), int(stop)) for start, stop in pairwise(edges)]

    @cached_property
    def ended_parts(self) -> list[slice]:
        pairs = zip(self.parts, self.design.stretches, strict=False)
        return [part for part, due in pairs if part.stop - part.start == due.stop - due.start]

    def ended(self, stretch: int | None) -> bool:
        return stretch is not None and stretch < len(self.ended_parts)

    @property
    def is_regular(self) -> bool:
        """Whether each block has its own sets' plants, once each. Chosen blocks need not, and
        neither need those of someone who is yoked to their player."""
        met = set(zip(self.stretch, self.block, self.plant, strict=True))
        return 2 * len(met) == len(self) and all(
            np.any([self.of_set[name][part] for name in due.sets], axis=0).all()
            for part, due in zip(self.parts, self.design.stretches, strict=False)
        )

    def winters(
        self, stretch: int, sets: Collection[PlantSet] = (), blocks: slice = slice(None)
    ) -> Indices:
        """The winter trials of those sets' plants, in those of the stretch's blocks."""
        key = (stretch, tuple(sets), blocks.start, blocks.stop)
        if key not in self._found:
            part = self.parts[stretch]
            first, last, _ = blocks.indices(self.design.stretches[stretch].phase.blocks)
            rows = np.arange(part.start + 1, part.stop, 2)
            chosen = (first <= self.block[rows]) & (self.block[rows] < last)
            if sets:
                chosen &= np.any([self.of_set[name][rows] for name in sets], axis=0)
            self._found[key] = rows[chosen]
        return self._found[key]

    @cached_property
    def rules(self) -> dict[PlantSet, float]:
        """Of each set for which a summer and a winter have been asked."""
        turns = np.diff(self.location)[SUMMERS]
        # Two browsers can play different alternatives of a block, and so part a plant's seasons.
        paired = np.diff(self.plant)[SUMMERS] == 0
        own = {name: turns[chosen[WINTERS] & paired] for name, chosen in self.of_set.items()}
        return {name: circular_mean(each) for name, each in own.items() if len(each)}

    def shift(self, plant_set: PlantSet = "b") -> float:
        return signed(self.rules[plant_set] - self.rules["a"])

    @cached_property
    def held_out(self) -> Indices:
        """The winters, while A is first learnt, of its plants whose winter is never shown."""
        winters = self.winters(0, ["a"])
        taught = np.zeros(PICTURES, np.bool_)
        taught[self.plant[winters][~np.isnan(self.feedback[winters])]] = True
        return np.asarray(winters[~taught[self.plant[winters]]])

    def ring(self, plant_set: PlantSet) -> Indices:
        """The set's plants, in the order of their summers around the dial."""
        if plant_set not in self._found:
            chosen = self.of_set[plant_set]
            plants, first = np.unique(self.plant[chosen], return_index=True)
            self._found[plant_set] = plants[np.argsort(self.location[chosen][first])]
        return self._found[plant_set]


_latest: tuple[pl.DataFrame, Course] | None = None


def read_course(settings: PlantSettings, trials: pl.DataFrame) -> Course:
    """The latest is kept, since a person's measures and all their twins ask for it in turn."""
    global _latest
    latest = _latest
    if not (latest and latest[0] is trials and latest[1].design is settings.design):
        latest = _latest = trials, _read_course(settings.design, trials)
    return latest[1]


def _read_course(design: Design, trials: pl.DataFrame) -> Course:
    names = ("phase", "block", "plant_set", "plant", "location_rad", "feedback_rad", "response_rad")
    phase, block, plant_set, plant, location, feedback, response = (
        trials.get_column(name).to_numpy() for name in names
    )
    stretch, within = np.full(len(plant), -1), block.copy()
    for at, each in enumerate(design.stretches):
        own = (phase == each.phase.name) & (block >= each.first_block)
        stretch[own], within[own] = at, block[own] - each.first_block
    dial = slice(int((stretch >= 0).sum()))
    return Course(
        design=design,
        plant=plant[dial],
        location=location[dial],
        feedback=feedback[dial],
        response=response[dial],
        stretch=stretch[dial],
        block=within[dial],
        of_set={name: plant_set[dial] == name for name in design.first_met},
    )
