"""Lays out any Vega-Lite spec for a width, and never by making its type smaller.

Facets and neighbouring views wrap, and plots narrow; `plots.py` fits each plot's words to it.
Widths are estimates, in pixels, so whoever draws the result measures it, and may ask for less.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import ceil, inf
from typing import Any

import orjson

from yoked.tasks.charts.lettering import wrapped
from yoked.tasks.charts.plots import Labels, Plot, label_lookup, labels_of, within
from yoked.tasks.records import Json

SMALLEST_TYPE_PX = 10
_PAGE_WIDTHS_PX = (1080, 940, 800, 660, 520, 400, 320, 285, 250)
_PADDING_PX = 12
_SPACING_PX = 20
_TITLE_PX = 13
_MOST_GROWTH = 2.6

Change = tuple[list[str | int], object]
"""A place in a spec, and what to put there."""


def laid_out(spec: Json, width: float = inf, *, fill: bool = False) -> Json:
    """With `fill`, plots also widen to use the width."""
    frame, labels = _apart(spec)
    return _fitted(frame, labels, width, fill)[0] | {"datasets": spec.get("datasets", {})}


def page_layouts(spec: Json) -> list[Json]:
    """Ever narrower layouts, each with its `width` and its `changes`, for a page to choose from."""
    return _page_layouts(orjson.dumps(_apart(spec), option=orjson.OPT_SERIALIZE_NUMPY))


# A live page sends the same figures after every trial, with other rows.
@lru_cache(maxsize=256)
def _page_layouts(packed: bytes) -> list[Json]:
    frame, labels = orjson.loads(packed)
    layouts: list[Json] = []
    for room in (inf, *_PAGE_WIDTHS_PX):
        if layouts and room > layouts[-1]["width"] + _PADDING_PX:
            continue
        layout, width = _fitted(orjson.loads(packed)[0], labels, room, False)
        changes = list(_changes(frame, layout, []))
        if not layouts or changes != layouts[-1]["changes"]:
            layouts.append({"width": ceil(width), "changes": changes})
    return layouts


def _apart(spec: Json) -> tuple[Json, Labels]:
    """A copy without its rows, and all that a layout needs to know of them."""
    frame = {name: each for name, each in spec.items() if name != "datasets"}
    copy = orjson.loads(orjson.dumps(frame, option=orjson.OPT_SERIALIZE_NUMPY))
    return copy, labels_of(copy, spec.get("datasets", {}))


def _changes(before: Any, after: Any, path: list[str | int]) -> Iterator[Change]:
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict) and before.keys() <= after.keys():
        for name, each in after.items():
            yield from _changes(before.get(name, ...), each, [*path, name])
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for at, each in enumerate(after):
            yield from _changes(before[at], each, [*path, at])
    else:
        yield path, after


def _fitted(frame: Json, labels: Labels, room: float, fill: bool) -> tuple[Json, float]:
    """Changes `frame`."""
    for node in within(frame):
        for name, size in node.items():
            if name.endswith(("fontSize", "FontSize")) and isinstance(size, int | float):
                node[name] = max(size, SMALLEST_TYPE_PX)
    width = _fit(frame, labels, room - _PADDING_PX, fill) + _PADDING_PX
    legends = {node.get("field") for node in within(frame) if node.get("legend")}
    if len(legends) > 1 and room < inf:
        shared = frame.setdefault("config", {}).setdefault("legend", {})
        shared["layout"] = {"bottom": {"direction": "vertical"}}
    return frame, width


def _fit(view: Json, labels: Labels, room: float, fill: bool) -> float:
    """Changes a view of any kind, and gives its width."""
    _lift_facets(view)
    if "vconcat" in view:
        width = max((_fit(each, labels, room, fill) for each in view["vconcat"]), default=0)
    elif "hconcat" in view or "concat" in view:
        width = _fit_neighbours(view, labels, room)
    elif "spec" in view:
        width = _fit_facets(view, labels, room, fill)
    else:
        plot = Plot(view, labels, room)
        most = plot.width * (_MOST_GROWTH if fill else 1)
        width = plot.resize(min(most, room - plot.left - plot.right)) + plot.left + plot.right
        width = max(width, plot.fit_legends())
    _fit_title(view, room)
    return width


def _lift_facets(view: Json) -> None:
    """Facets that are written as channels become a view of their own."""
    encoding = view.get("encoding", {})
    if facet := {name: encoding.pop(name) for name in ("row", "column") if name in encoding}:
        view["facet"] = facet
    elif facet := encoding.pop("facet", None):
        view |= {"facet": facet} | ({"columns": facet.pop("columns")} if "columns" in facet else {})
    if facet:
        inner = ("mark", "encoding", "width", "height", "view", "params", "projection")
        view["spec"] = {name: view.pop(name) for name in inner if name in view}


def _fit_neighbours(view: Json, labels: Labels, room: float) -> float:
    """Views that do not fit beside one another go on in a new row."""
    kind = "hconcat" if "hconcat" in view else "concat"
    most = view.get("columns") or inf
    rows: list[list[Json]] = []
    widths: list[float] = []
    for each in view[kind]:
        width = _fit(each, labels, room, False)
        if rows and len(rows[-1]) < most and widths[-1] + _SPACING_PX + width <= room:
            rows[-1].append(each)
            widths[-1] += _SPACING_PX + width
        else:
            rows.append([each])
            widths.append(width)
    if len(rows) > 1:
        del view[kind]
        view.pop("columns", None)
        view["vconcat"] = [{"hconcat": row} if row[1:] else row[0] for row in rows]
    return max(widths, default=0)


def _fit_facets(view: Json, labels: Labels, room: float, fill: bool) -> float:
    split = view.get("facet") or view["repeat"]
    two_ways = isinstance(split, dict) and "row" in split
    across = split.get("column", None if two_ways else split) if isinstance(split, dict) else split
    names = labels.get(across.get("field", ""), []) if isinstance(across, dict) else across or []
    count = max(len(names), 1)
    wanted = min(view.get("columns") or count, count)
    if view["spec"].keys() & {"spec", "concat", "hconcat", "vconcat"}:
        view["columns"] = 1
        return _fit(view["spec"], labels, room, fill)

    plot, spacing = Plot(view["spec"], labels, room), view.get("spacing", _SPACING_PX)
    spacing = spacing.get("column", _SPACING_PX) if isinstance(spacing, dict) else spacing
    apart = "repeat" in view or any(
        each.get("y") == "independent" for each in view.get("resolve", {}).values()
    )

    def margins(columns: int) -> float:
        axes = plot.left * (columns if apart else 1) + 2 * _SPACING_PX * two_ways
        return float(axes + plot.right * columns + spacing * (columns - 1))

    fitting = (n for n in range(wanted, 1, -1) if margins(n) + n * plot.least <= room)
    columns = wanted if two_ways else next(fitting, 1)
    if columns < wanted or (fill and count % columns):
        # Two rows of two, rather than three and one.
        columns = ceil(count / ceil(count / columns))
        view["facet" if "facet" in view else "repeat"], view["columns"] = across, columns
        # Otherwise only the bottom row would have labels.
        view.setdefault("resolve", {}).setdefault("axis", {})["x"] = "independent"
    growth = _MOST_GROWTH if fill else 1.5 if columns < wanted and not plot.is_square else 1
    width = plot.resize(min(plot.width * growth, (room - margins(columns)) / columns))
    if isinstance(across, dict):
        _fit_headers(across, names, width + spacing / 2)
    return max(margins(columns) + columns * width, plot.fit_legends())


def _fit_headers(facet: Json, names: Sequence[str], room: float) -> None:
    lines = {name: wrapped(name, room, _TITLE_PX) for name in names}
    if any(each[1:] for each in lines.values()) and facet.get("header", {}) is not None:
        facet["header"] = {"labelExpr": label_lookup(lines), **facet.get("header", {})}


def _fit_title(view: Json, room: float) -> None:
    title = view.get("title")
    words: Json = title if isinstance(title, dict) else {"text": title}
    for name in ("text", "subtitle"):
        if words.get(name) and isinstance(words[name], str | list):
            lines = wrapped(words[name], room, 1.1 * words.get("fontSize", _TITLE_PX))
            if lines[1:]:
                view["title"] = words = words | {name: lines}
