"""A comparison of models, whether its fits come from files or from the worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from yoked.datasets.factor_columns import with_factors
from yoked.datasets.table import FileTable
from yoked.printing import Catalogue, Listing, counted, overview
from yoked.reports.folder import write_folder
from yoked.reports.models.panels import comparison_panels, failure_notices, model_terms
from yoked.reports.models.standings import Standings
from yoked.reports.models.tables import comparison_tables
from yoked.reports.report import report_html
from yoked.reports.results import SIMULATED_NOTICE, marked_simulated
from yoked.tasks.panels import Figure, Panel, figures_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.terms import folded, glossary


@dataclass(frozen=True, kw_only=True)
class ModelComparison:
    task: AnyTask
    standings: Standings
    title: str
    simulated: bool = False
    show_p: bool = True
    """False withholds from the panels whatever says that a lead is, or is not, significant."""

    def __repr__(self) -> str:
        models, people = self.standings.asked, len(self.standings.people)
        facts = [
            SIMULATED_NOTICE * self.simulated,
            f"{counted(people, 'participant')}; models {', '.join(models)}.",
            self.verdict,
        ]
        return overview(self, self.title, facts, ".verdict, .figures, .tables and .panels")

    @property
    def figures(self) -> Catalogue[Figure]:
        """By name."""
        return figures_of(self.panels)

    @cached_property
    def panels(self) -> list[Panel]:
        terms = [*glossary(self.task, ()), *model_terms(self.standings)]
        panels = folded(comparison_panels(self.task, self.standings, show_p=self.show_p), terms)
        if not self.simulated:
            return Listing(panels)
        return Listing(
            replace(each, figures=list(map(marked_simulated, each.figures))) for each in panels
        )

    @property
    def verdict(self) -> str:
        """One sentence: which model wins, by how much, and whether this design can tell."""
        return self.panels[0].note or self.panels[0].waiting_for

    @property
    def notices(self) -> list[str]:
        return failure_notices(self.standings)

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """By the names of their files: `comparison`, `predictions` and so on."""
        return Catalogue({table.name: table.frame() for table in self.described_tables()})

    def described_tables(self) -> list[FileTable]:
        tables = comparison_tables(self.standings, simulated=self.simulated)
        return [with_factors(table, {1: self.task}) for table in tables]

    def report(self, notices: Sequence[str] = ()) -> str:
        notices = [*[SIMULATED_NOTICE] * self.simulated, *self.notices, *notices]
        title = f"Models compared: {self.title}"
        return report_html(title=title, panels=self.panels, notices=notices)

    def write(self, folder: str | Path) -> None:
        """The tables, their codebook and `report.html`."""
        write_folder(Path(folder), report=self.report(), tables=self.described_tables())
