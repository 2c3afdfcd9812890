"""What a task shows to researchers. Pages and the report all draw these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from yoked.printing import Catalogue, Displayed, counted, shortened
from yoked.stats.result import Inference
from yoked.tasks.records import Json, Scalar

if TYPE_CHECKING:
    from yoked.tasks.cohorts import Contrast

HUMAN = "human"


@dataclass(frozen=True, kw_only=True)
class Figure(Displayed):
    name: str
    """Unique on its page, and the name of its downloaded file."""
    title: str
    caption: str = ""
    spec: Json
    """Vega-Lite, with all rows in top-level `datasets` so that a live page can swap them."""

    def __repr__(self) -> str:
        return f"<Figure {self.name!r}: {shortened(self.title)}>"


@dataclass(frozen=True, kw_only=True)
class Table(Displayed):
    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Scalar]]
    folded: bool = False
    """Shown only on request, for a table of details."""

    def __repr__(self) -> str:
        return f"<Table {self.name!r}: {shortened(self.title)}; {counted(len(self.rows), 'row')}>"


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A statistical test with its place in the analysis."""

    learner: str
    """`human`, or the twins that were tested."""
    name: str
    title: str
    inference: Inference
    published: str = ""
    contrast: "Contrast | None" = None
    """Its measure and groups, from which a summary can put it into words."""
    leads: bool = False
    """The study was planned round it, so it goes into the summary in place of the task's tests."""

    def __repr__(self) -> str:
        test = self.inference
        found = f"{test.statistic_name} = {test.statistic:.3g}, p = {test.p:.3g}"
        return f"<Comparison {self.name!r}: {self.title}; {found}, {test.alternative}>"


@dataclass(frozen=True)
class Finding:
    """A sentence or two of a summary."""

    words: str
    judged: str = ""
    """The same, saying what could be chance. That is withheld whenever p-values are."""
    panel: str = ""
    """The name of the one that has the detail."""

    def said(self, *, show_p: bool) -> str:
        return (show_p and self.judged) or self.words


@dataclass(frozen=True)
class Term:
    """A word that a newcomer would not know. Pages explain it where they first use it."""

    name: str
    meaning: str
    pattern: str = ""
    """A regular expression for the start of each use, whatever its case. By default, the name."""


@dataclass(frozen=True, kw_only=True)
class Panel(Displayed):
    name: str
    title: str
    note: str = ""
    """Notes, captions and tables never hold p-values: only `comparisons` can be withheld."""
    figures: Sequence[Figure] = ()
    tables: Sequence[Table] = ()
    comparisons: Sequence[Comparison] = ()
    waiting_for: str = ""
    """With too little data, what is missing."""
    gist: str = ""
    """What a reader must know even if they never open it. The summary says it."""
    findings: Sequence[Finding] = ()
    terms: Sequence[Term] = ()
    folded: bool = False
    """On a page, only its title shows until someone opens it. A report shows it whole."""

    def __repr__(self) -> str:
        parts = {"figure": self.figures, "table": self.tables, "comparison": self.comparisons}
        held = ", ".join(counted(len(each), noun) for noun, each in parts.items() if each)
        return f"<Panel {self.name!r}: {shortened(self.title)}{'; ' * bool(held)}{held}>"


def figures_of(panels: Sequence[Panel]) -> Catalogue[Figure]:
    return Catalogue({figure.name: figure for panel in panels for figure in panel.figures})
