"""Any list of panels as HTML, for the dashboard's pages and for the report."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from yoked.reports.figures import FIGURE_FORMATS, Picture
from yoked.reports.wording import comparison_tables, contents_in_words, format_cell
from yoked.resources import TEMPLATES_DIR
from yoked.tasks.charts.reflow import page_layouts
from yoked.tasks.panels import Panel
from yoked.tasks.records import Json

DownloadLink = Callable[[str, str], str]
"""The address of a figure, given its name and a format."""


def render_template(name: str, **context: object) -> str:
    return _environment().get_template(f"panels/{name}").render(context)


def panels_html(
    panels: Sequence[Panel],
    *,
    show_p: bool = True,
    download_link: DownloadLink | None = None,
    pictures: Mapping[str, Sequence[Picture]] | None = None,
) -> str:
    """Figures are empty frames for `panels.js` to fill, unless `pictures` has them drawn."""
    return render_template(
        "panels.html", panels=panels, show_p=show_p, download_link=download_link, pictures=pictures
    )


def panels_payload(
    panels: Sequence[Panel], *, show_p: bool = True, download_link: DownloadLink | None = None
) -> Json:
    """What `showPanels` in `panels.js` takes."""
    figures = (figure for panel in panels for figure in panel.figures)
    return {
        "html": panels_html(panels, show_p=show_p, download_link=download_link),
        "specs": {each.name: each.spec | {"layouts": page_layouts(each.spec)} for each in figures},
    }


def _quiet_intervals(sentence: str) -> Markup:
    """So that the eye can follow a sentence past its brackets."""
    text = str(escape(sentence))
    return Markup(re.sub(r"\(95% interval [^)]*\)", r"<span>\g<0></span>", text))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES_DIR),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(cell=format_cell, quiet_intervals=_quiet_intervals)
    environment.globals.update(
        comparison_tables=comparison_tables,
        contents_in_words=contents_in_words,
        formats=FIGURE_FORMATS,
    )
    return environment
