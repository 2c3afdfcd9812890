"""Figures as files, and the library that draws them in a browser.

vl-convert holds the interpreter's lock while it works, so a server calls these in another process.
"""

import gzip
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Literal

from yoked.errors import NotFoundError
from yoked.tasks.panels import Figure, Panel
from yoked.tasks.records import Json

FigureFormat = Literal["svg", "png", "pdf"]
FIGURE_FORMATS: dict[FigureFormat, str] = {
    "svg": "image/svg+xml",
    "png": "image/png",
    "pdf": "application/pdf",
}
_PRINT_PIXELS_PER_INCH = 300


def find_figure(panels: Sequence[Panel], name: str) -> Figure:
    figures = {figure.name: figure for panel in panels for figure in panel.figures}
    if name not in figures:
        raise NotFoundError(f"No figure is called {name!r}. There are: {', '.join(figures)}.")
    return figures[name]


def render_figure(spec: Json, file_format: FigureFormat) -> bytes:
    import vl_convert

    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    if file_format == "png":
        return vl_convert.svg_to_png(svg, ppi=_PRINT_PIXELS_PER_INCH)
    return vl_convert.svg_to_pdf(svg) if file_format == "pdf" else svg.encode()


@cache
def vega_bundle_path(data_dir: Path) -> Path:
    return data_dir / "cache" / f"vega-{version('vl-convert-python')}.js.gz"


def write_vega_bundle(path: Path) -> None:
    """Unless it is there: many requests may have queued for it."""
    if path.exists():
        return
    import vl_convert

    path.parent.mkdir(parents=True, exist_ok=True)
    script: str = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    # Renamed into place, so that another process never serves half of it.
    with NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(gzip.compress(script.encode()))
    Path(draft.name).replace(path)
