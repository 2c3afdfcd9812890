"""The report: one HTML file with its figures drawn in, which needs no script and no network."""

from collections.abc import Sequence

from yoked import __version__
from yoked.reports.figures import pictures_by_width
from yoked.reports.markup import panels_html, render_template
from yoked.resources import STATIC_DIR
from yoked.tasks.panels import Panel
from yoked.tasks.terms import unfolded


def report_html(
    *, title: str, panels: Sequence[Panel], notices: Sequence[str] = (), show_p: bool = True
) -> str:
    pictures = {
        figure.name: pictures_by_width(figure.spec) for panel in panels for figure in panel.figures
    }
    return render_template(
        "report.html",
        title=title,
        notices=notices,
        panels=panels,
        body=panels_html(unfolded(panels), show_p=show_p, pictures=pictures),
        styles=(STATIC_DIR / "dashboard" / "panels.css").read_text(encoding="utf-8"),
        version=__version__,
    )
