"""Which cluster tests a study gets: each group and phase, and the differences between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoked.brain.chance import mirror
from yoked.brain.clusters import Clusters, Graph, against_zero, between_groups
from yoked.brain.searchlight import Map
from yoked.printing import brief_fields

MapKey = tuple[str, str, str, str]
"""A participant, a phase, a model and a scope."""

ALPHA = 0.05
FEWEST_PEOPLE = 2
_MINUS = " - "


class MapContrast(NamedTuple):
    """With two conditions or two phases, it is the first minus the second."""

    conditions: tuple[str, ...]
    phases: tuple[str, ...]
    model: str
    scope: str

    @property
    def names(self) -> tuple[str, str, str, str]:
        """Its `condition`, `phase`, `model` and `scope` in the tables."""
        return _MINUS.join(self.conditions), _MINUS.join(self.phases), self.model, self.scope


@dataclass(frozen=True, kw_only=True)
class Maps:
    """Everyone's maps."""

    groups: Mapping[str, Sequence[str]]
    """The participants of each condition."""
    phases: Sequence[str]
    models: Sequence[str]
    scopes: Sequence[str]
    rho: Mapping[MapKey, Map]
    chances: Mapping[MapKey, NDArray[np.float64]]
    """For each map, the quantiles of ρ by chance."""

    __repr__ = brief_fields

    def contrasts(self) -> Iterator[MapContrast]:
        """Those with someone in each group. A later phase is set against an earlier one."""
        conditions = [*zip(self.groups), *combinations(self.groups, 2)]
        phases = [*zip(self.phases), *(pair[::-1] for pair in combinations(self.phases, 2))]
        for phase, condition, model, scope in product(phases, conditions, self.models, self.scopes):
            if all(self.people(contrast := MapContrast(condition, phase, model, scope))):
                yield contrast

    def people(self, contrast: MapContrast) -> list[list[str]]:
        """For each of its conditions, those who have a map in all of its phases."""
        _, phases, model, scope = contrast
        return [
            [
                who
                for who in self.groups[condition]
                if all((who, phase, model, scope) in self.rho for phase in phases)
            ]
            for condition in contrast.conditions
        ]

    def samples(self, contrast: MapContrast) -> list[NDArray[np.float32]]:
        """For each of its conditions, an array shaped (people, sites, times)."""

        def of(who: str) -> Map:
            first, *second = (self.rho[who, phase, *contrast[2:]] for phase in contrast.phases)
            return first - second[0] if second else first

        return [np.stack(list(map(of, group))) for group in self.people(contrast)]

    def mean(self, contrast: MapContrast) -> NDArray[np.float64]:
        first, *second = (mean_of_present(each, axis=0) for each in self.samples(contrast))
        return first - second[0] if second else first

    def test(
        self, contrast: MapContrast, graph: Graph, *, permutations: int, seed: int
    ) -> Clusters:
        first, *second = self.samples(contrast)
        if second:
            return between_groups(first, second[0], graph, permutations=permutations, seed=seed)
        mirrored = np.stack(
            [
                mirror(rho, [self.chances[who, phase, *contrast[2:]] for phase in contrast.phases])
                for who, rho in zip(self.people(contrast)[0], first, strict=True)
            ]
        )
        return against_zero(first, graph, permutations=permutations, seed=seed, mirrored=mirrored)


def mean_of_present(values: NDArray[np.floating], axis: int) -> NDArray[np.float64]:
    """As `np.nanmean`, which warns where nothing is present."""
    counts = np.isfinite(values).sum(axis=axis)
    return np.asarray(np.nansum(values, axis=axis) / np.where(counts > 0, counts, np.nan))
