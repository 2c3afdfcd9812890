"""Figures, tables and panels as HTML for a notebook, which needs no script and no network."""

from base64 import b64encode

from yoked.printing import notebook_html
from yoked.reports.figures import picture
from yoked.reports.markup import render_template
from yoked.tasks.panels import Figure, Panel, Table

_CELL_WIDTH_PX = 760
_MOST_ROWS = 60


@notebook_html.register
def panel_html(panel: Panel) -> str:
    return render_template("notebook.html", panel=panel, image=_image, most_rows=_MOST_ROWS)


@notebook_html.register
def _figure_html(figure: Figure) -> str:
    return panel_html(Panel(name=figure.name, title="", figures=[figure]))


@notebook_html.register
def _table_html(table: Table) -> str:
    return panel_html(Panel(name=table.name, title="", tables=[table]))


def _image(figure: Figure) -> str:
    """As an image, since Jupyter strips a bare SVG from a notebook that it does not trust."""
    svg = picture(figure.spec, _CELL_WIDTH_PX).svg
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
