"""Figures as files, and the library that draws them in a browser.

vl-convert holds the interpreter's lock while it works, so a server calls these in another process.
"""

import gzip
import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from math import ceil, inf
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Literal, NamedTuple

from yoked.errors import YokedError
from yoked.tasks.charts.reflow import SMALLEST_TYPE_PX, laid_out
from yoked.tasks.panels import Figure, Panel, figures_of
from yoked.tasks.records import Json

FigureFormat = Literal["svg", "png", "pdf"]
FIGURE_FORMATS: dict[FigureFormat, str] = {
    "svg": "image/svg+xml",
    "png": "image/png",
    "pdf": "application/pdf",
}
LEAST_WIDTH_MM, MOST_WIDTH_MM = 20, 500

_USUAL_DOTS_PER_INCH, _JOURNAL_DOTS_PER_INCH = 300, 600
_POINTS_PER_MM = 72 / 25.4
# A little over 7, so that no rounding takes it under.
_SMALLEST_TYPE_PT = 7.02
_MOST_ENLARGEMENT = 1.25
_MOST_ATTEMPTS = 4
# For a sheet of paper and for a phone, each with the width above which a figure needs it.
_REPORT_WIDTHS_PX = ((660, 720), (322, 322))


class Picture(NamedTuple):
    svg: str
    width: float
    height: float


def find_figure(panels: Sequence[Panel], name: str) -> Figure:
    return figures_of(panels)[name]


def render_figure(spec: Json, file_format: FigureFormat, width_mm: float | None = None) -> bytes:
    """With `width_mm`, the file is that wide, and its smallest type is at least 7 pt."""
    import vl_convert

    svg = picture(spec).svg if width_mm is None else _for_print(spec, width_mm)
    if file_format == "svg":
        return svg.encode()
    if width_mm is None:
        if file_format == "pdf":
            return vl_convert.svg_to_pdf(svg)
        return vl_convert.svg_to_png(svg, ppi=_USUAL_DOTS_PER_INCH)
    # vl-convert takes a unit of an SVG for a point.
    points = width_mm * _POINTS_PER_MM
    if file_format == "pdf":
        return vl_convert.svg_to_pdf(_resized(svg, points))
    # Whole dots, and a hair more, since it rounds down.
    dots = round(points / 72 * _JOURNAL_DOTS_PER_INCH) + 0.01
    sized = _resized(svg, dots * 72 / _JOURNAL_DOTS_PER_INCH)
    return vl_convert.svg_to_png(sized, ppi=_JOURNAL_DOTS_PER_INCH)


def picture(spec: Json, room: float = inf, *, fill: bool = False) -> Picture:
    """Laid out for `room` pixels. It is wider only if the figure cannot be made so narrow."""
    best, asked = _drawn(laid_out(spec, room, fill=fill)), room
    for attempt in range(_MOST_ATTEMPTS):
        if best.width <= room:
            break
        asked -= best.width - room + 2 + 8 * attempt
        best = min(best, _drawn(laid_out(spec, asked, fill=fill)), key=lambda each: each.width)
    return best


def pictures_by_width(spec: Json) -> list[Picture]:
    """For a page with no script, which shows the first that it has room for."""
    pictures = [picture(spec)]
    for room, worthwhile in _REPORT_WIDTHS_PX:
        if pictures[-1].width > worthwhile:
            narrower = picture(spec, room)
            pictures += [narrower] if narrower.width < pictures[-1].width else []
    return pictures


def _drawn(spec: Json) -> Picture:
    import vl_convert

    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    return Picture(svg, *_view_box(svg)[2:])


def _for_print(spec: Json, width_mm: float) -> str:
    if not LEAST_WIDTH_MM <= width_mm <= MOST_WIDTH_MM:
        raise YokedError(
            f"The width must be from {LEAST_WIDTH_MM} to {MOST_WIDTH_MM} mm, not {width_mm:g}."
        )
    points = width_mm * _POINTS_PER_MM
    drawn = picture(spec, points / _SMALLEST_TYPE_PT * SMALLEST_TYPE_PX, fill=True)
    sizes = map(float, re.findall(r'<text [^>]*font-size="([\d.]+)', drawn.svg))
    room = points / _SMALLEST_TYPE_PT * min([SMALLEST_TYPE_PX, *sizes])
    if drawn.width > room:
        raise YokedError(
            f"This figure does not fit in {width_mm:g} mm with type of 7 pt. "
            f"Choose {ceil(width_mm * drawn.width / room) + 1} mm or more."
        )
    # What cannot widen is enlarged a little, and then centred.
    width = max(drawn.width, room / _MOST_ENLARGEMENT)
    box = f"{(drawn.width - width) / 2:g} 0 {width:g} {drawn.height:g}"
    svg = re.sub(r'viewBox="[^"]*"', f'viewBox="{box}"', drawn.svg, count=1)
    backdrop = f'<rect x="{box.split()[0]}" width="{width:g}" height="100%" fill="#ffffff"/>'
    return _resized(svg.replace(">", f">{backdrop}", 1), width_mm, "mm")


def _resized(svg: str, width: float, unit: str = "") -> str:
    *_, across, down = _view_box(svg)
    size = f'width="{width:.7g}{unit}" height="{width * down / across:.7g}{unit}"'
    return re.sub(r'width="[^"]*" height="[^"]*"', size, svg, count=1)


def _view_box(svg: str) -> list[float]:
    return list(map(float, svg.partition('viewBox="')[2].partition('"')[0].split()))


@cache
def vega_bundle_path(data_dir: Path) -> Path:
    return data_dir / "cache" / f"vega-{version('vl-convert-python')}.js.gz"


def write_vega_bundle(path: Path) -> None:
    import vl_convert

    path.parent.mkdir(parents=True, exist_ok=True)
    script: str = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    # Renamed into place, so that another process never serves half of it.
    with NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(gzip.compress(script.encode()))
    Path(draft.name).replace(path)
