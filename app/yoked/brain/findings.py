"""What an analysis of recordings found, and its clusters one by one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from yoked.brain.clusters import Clusters
from yoked.brain.contrasts import MapContrast, Maps
from yoked.brain.people import Coverage
from yoked.brain.sensors import Sensors
from yoked.tasks.columns import Schema


class ClusterRow(Schema):
    condition: str = Field(description="The group, or one minus another, as `A - B`.")
    phase: str = Field(description="The part of the session, or one minus another.")
    model: str = Field(description="One of the task's models, or `twin_NAME` for people's twins.")
    scope: str = Field(description="Which pairs of configurations were correlated.")
    start_s: float = Field(description="The cluster's first time, in seconds from the onset.")
    end_s: float = Field(description="Its last time.")
    sign: int = Field(description="1 if the correlation or difference is positive, otherwise -1.")
    p: float = Field(
        description="The share of permutations with as rare a cluster of either sign. It is "
        "corrected for all channels and times, but not for the number of tests."
    )
    p_plain: float = Field(
        description="As MNE's sign-flip test gives it. That ignores the skew of ρ, and so finds "
        "too many negative clusters. Between groups, it equals `p`."
    )
    cluster: int = Field(description="Its place in its test, from 1 for the largest.")
    mass: float = Field(description="The sum of t over its channels and times.")
    rho: float = Field(description="The mean correlation, or difference, over those.")
    people: int = Field(description="How many were in the test.")
    channels: str = Field(description="Those that it reaches at any time, parted by semicolons.")


@dataclass(frozen=True, kw_only=True, repr=False)
class BrainFindings:
    title: str
    sensors: Sensors
    maps: Maps
    ceilings: Mapping[tuple[str, str, str], NDArray[np.float32]]
    """By condition, phase and scope: a map of the lower bound and one of the upper."""
    tests: Mapping[MapContrast, Clusters]
    coverage: Sequence[Coverage]
    left_out: Mapping[str, str]
    """Why, by participant."""
    notices: Sequence[str]
    titles: Mapping[str, str]
    """Of the models and the scopes."""
    methods: str
    simulated: bool

    @cached_property
    def cluster_rows(self) -> dict[MapContrast, list[ClusterRow]]:
        return {contrast: list(self._rows(contrast)) for contrast in self.tests}

    def _rows(self, contrast: MapContrast) -> Iterator[ClusterRow]:
        found, sensors, mean = self.tests[contrast], self.sensors, self.maps.mean(contrast)
        condition, phase, model, scope = contrast.names
        people, names = sum(map(len, self.maps.people(contrast))), np.array(sensors.names)
        channels, times = np.nonzero(found.labels[sensors.site_of] >= 0)
        points = sensors.site_of[channels], times
        labels, rho = found.labels[points], mean[points]
        members = np.split(np.argsort(labels), np.cumsum(np.bincount(labels))[:-1])
        for cluster, (own, mass) in enumerate(zip(members, found.mass, strict=False)):
            yield ClusterRow(
                condition=condition,
                phase=phase,
                model=model,
                scope=scope,
                start_s=sensors.times[times[own].min()],
                end_s=sensors.times[times[own].max()],
                sign=1 if mass > 0 else -1,
                p=found.p[cluster],
                p_plain=found.p_plain[cluster],
                cluster=cluster + 1,
                mass=round(mass, 3),
                rho=round(rho[own].mean(), 5),
                people=people,
                channels="; ".join(names[np.unique(channels[own])]),
            )
