"""An analysis of recordings as MNE objects, as tables and as a report."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import mne
import numpy as np
import polars as pl
from numpy.typing import NDArray

from yoked.brain.contrasts import MapContrast
from yoked.brain.findings import BrainFindings
from yoked.brain.panels import brain_panels
from yoked.brain.tables import large_tables, small_tables
from yoked.errors import NotFoundError
from yoked.printing import Catalogue, Listing
from yoked.reports.folder import write_folder
from yoked.reports.report import report_html
from yoked.reports.results import marked_simulated
from yoked.tasks.panels import Figure, Panel, figures_of


@dataclass(frozen=True, kw_only=True)
class ClusterTest:
    """The clusters are in order of size, as in `clusters.csv`."""

    t: mne.EvokedArray
    labels: NDArray[np.int32] = field(repr=False)
    """Shaped like `t.data`: each point's cluster as a place in `p`, or -1."""
    p: NDArray[np.float64] = field(repr=False)
    p_plain: NDArray[np.float64] = field(repr=False)
    """As MNE's test gives it."""

    def mask(self, alpha: float = 0.05) -> NDArray[np.bool_]:
        """The points in clusters with p below `alpha`, for the `mask` of MNE's plots."""
        return np.isin(self.labels, np.flatnonzero(self.p < alpha))


class BrainAnalysis(BrainFindings):
    def __repr__(self) -> str:
        groups = ", ".join(f"{len(own)} {name}" for name, own in self.maps.groups.items())
        return f"<BrainAnalysis: {groups}; {len(self.tests)} tests{'; simulated' * self.simulated}>"

    @property
    def figures(self) -> Catalogue[Figure]:
        """By name."""
        return figures_of(self.panels)

    def evoked(self, participant: str, phase: str, model: str, scope: str) -> mne.EvokedArray:
        """One person's correlations."""
        key = participant, phase, model, scope
        _require(key, self.maps.rho, "map")
        return self._evoked(self.maps.rho[key], key)

    def grand_average(self, condition: str, phase: str, model: str, scope: str) -> mne.EvokedArray:
        """A group's mean correlations, or a difference such as that of `"test - training"`."""
        contrast = _find((condition, phase, model, scope), list(self.maps.contrasts()), "mean")
        return self._evoked(self.maps.mean(contrast), contrast.names, self._people(contrast))

    def noise_ceiling(
        self, condition: str, phase: str, scope: str
    ) -> tuple[mne.EvokedArray, mne.EvokedArray]:
        """The lower bound and the upper."""
        key = condition, phase, scope
        _require(key, self.ceilings, "noise ceiling")
        lower, upper = self.ceilings[key]
        return self._evoked(lower, (*key, "lower")), self._evoked(upper, (*key, "upper"))

    def test(self, condition: str, phase: str, model: str, scope: str) -> ClusterTest:
        contrast = _find((condition, phase, model, scope), self.tests, "test")
        found = self.tests[contrast]
        return ClusterTest(
            t=self._evoked(found.t, (*contrast.names, "t"), self._people(contrast)),
            labels=found.labels[self.sensors.site_of],
            p=found.p,
            p_plain=found.p_plain,
        )

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """`clusters` and `recordings`."""
        return Catalogue({table.name: table.frame() for table in small_tables(self)})

    @cached_property
    def panels(self) -> list[Panel]:
        panels = brain_panels(self)
        if not self.simulated:
            return Listing(panels)
        return Listing(
            replace(each, figures=list(map(marked_simulated, each.figures))) for each in panels
        )

    def write(self, folder: str | Path) -> None:
        """The tables, their codebook and `report.html`."""
        report = report_html(title=self.title, panels=self.panels, notices=self.notices)
        write_folder(
            Path(folder), report=report, tables=small_tables(self), large=large_tables(self)
        )

    def _people(self, contrast: MapContrast) -> int:
        return sum(map(len, self.maps.people(contrast)))

    def _evoked(
        self, values: NDArray[np.floating], names: Sequence[str], people: int = 1
    ) -> mne.EvokedArray:
        comment = ", ".join([*names, *["simulated"] * self.simulated])
        return self.sensors.evoked(values, comment, people)


def _find(names: tuple[str, ...], contrasts: Collection[MapContrast], what: str) -> MapContrast:
    by_names: dict[tuple[str, ...], MapContrast] = {each.names: each for each in contrasts}
    _require(names, by_names, what)
    return by_names[names]


def _require(names: tuple[str, ...], known: Collection[tuple[str, ...]], what: str) -> None:
    for place, name in enumerate(names):
        options = dict.fromkeys(key[place] for key in known if key[:place] == names[:place])
        if name not in options:
            raise NotFoundError(
                f"There is no {what} for {', '.join(names[: place + 1])}. "
                f"In place of {name!r}, there are: {', '.join(options) or 'none'}."
            )
