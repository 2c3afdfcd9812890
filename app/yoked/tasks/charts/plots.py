"""Fits one plot of a Vega-Lite spec to a width: its size, its axes' words and its legends."""

import json
from collections.abc import Iterator, Mapping, Sequence
from math import ceil, inf
from typing import Any

from yoked.tasks.charts.lettering import text_width, widest, wrapped
from yoked.tasks.records import Json

Labels = Mapping[str, Sequence[Any]]
"""The distinct values of each field that is drawn as words."""

_LABEL_PX, _TITLE_PX, _LINE_PX = 11, 12, 13
_USUAL_SIDE_PX, _USUAL_STEP_PX = 300, 20
_LEAST_SIDE_PX, _LEAST_STEP_PX = 70, 17
_LEAST_SHARE = 0.55
_NUMBERS_PX, _TICKS_PX, _KEY_PX = 24, 8, 32
_LEGEND_CHANNELS = ("color", "fill", "stroke", "shape", "strokeDash", "size", "opacity")
_BY_POSITION = "[datum.value]"
_CAPTIONS = "captions along the top"


def within(node: Any) -> Iterator[Json]:
    """Every object in a spec, but for its rows."""
    if isinstance(node, dict):
        yield node
        node = [each for name, each in node.items() if name != "values"]
    for each in node:
        if isinstance(each, dict | list):
            yield from within(each)


def labels_of(frame: Json, datasets: Mapping[str, Sequence[Json]]) -> Labels:
    nodes = list(within(frame))
    inline = [node["data"].get("values") for node in nodes if isinstance(node.get("data"), dict)]
    tables = [each for each in (*datasets.values(), *inline) if isinstance(each, list)]
    rows = [row for table in tables for row in table if isinstance(row, dict)]
    labels: dict[str, Sequence[Any]] = {
        field: list(dict.fromkeys(str(row[field]) for row in rows if field in row))
        for field in dict.fromkeys(node["field"] for node in nodes if _is_discrete(node))
    }
    for node in filter(_is_caption, nodes):
        x, text = (node["encoding"][channel].get("field") for channel in ("x", "text"))
        labels[_CAPTIONS] = sorted({(r[x], str(r[text])) for r in rows if r.get(text) and x in r})
    return labels


def label_lookup(lines: Mapping[str, Sequence[str]]) -> str:
    """An expression that gives a label's lines."""
    place = f"indexof({json.dumps(list(lines))}, '' + datum.value)"
    return f"{json.dumps(list(lines.values()))}[{place}] || datum.value"


def _is_discrete(channel: Json) -> bool:
    kind = channel.get("type", "nominal")
    return isinstance(channel.get("field"), str) and kind in ("nominal", "ordinal")


def _is_caption(layer: Json) -> bool:
    """Words at the top of a plot, which start at a place along its x axis."""
    mark, encoding = layer.get("mark"), layer.get("encoding", {})
    at_top = isinstance(mark, dict) and mark.get("type") == "text" and mark.get("y") == 0
    return at_top and {"x", "text"} <= encoding.keys()


class Plot:
    """A view with one pair of axes. It is changed in place."""

    def __init__(self, view: Json, labels: Labels, room: float) -> None:
        self._view, self._labels, self._room = view, labels, room
        self._layers = [node for node in within(view) if "encoding" in node]
        self._xs, self._ys = self._channels("x"), self._channels("y")
        self.width, self._height = self._side("width", self._xs), self._side("height", self._ys)
        self.is_square = self.width == self._height
        self._in_pixels = any(each.get("scale", {}) is None for each in self._xs)
        self._x_labels = self._axis_labels(self._xs)
        self._slanted = any(_axis(each).get("labelAngle") for each in self._xs)
        self._stepped = bool(self._x_labels) and not isinstance(view.get("width"), int | float)
        self.left, self.right = self._fit_y_axis(), 2
        """The room that is needed on each side."""
        words = [word for lines in self._x_labels.values() for word in " ".join(lines).split()]
        self._level_width = len(self._x_labels) * (widest(words, _LABEL_PX) + 5)
        wanted = max(_LEAST_SHARE * self.width, 100, self._level_width * (not self._slanted))
        self.least = self.width if self._in_pixels else min(self.width, wanted)
        """Below this width, facets had better wrap."""

    def resize(self, width: float) -> float:
        """Gives the width that it took, which is more if the plot cannot be so narrow."""
        if self._in_pixels:
            return self.width
        count = len(self._x_labels)
        least = max(_LEAST_SIDE_PX, count * _LEAST_STEP_PX, self.width / 2 * self._stepped)
        width = int(max(width, min(least, self.width)))
        if width != self.width:
            self._view["width"] = {"step": width // count} if self._stepped else width
            if self.is_square and not self._stepped:
                self._view["height"] = self._height = width
            elif width > 1.5 * self.width and not self._axis_labels(self._ys):
                self._view["height"] = max(self._height, min(width // 2, int(1.4 * self._height)))
        self._fit_x_labels(width)
        self._fit_titles(self._xs, width + 12)
        self._stagger_captions(width)
        return width

    def fit_legends(self) -> float:
        """Puts them below, in as many columns as there is room for. Gives the widest's extent."""
        room, extent = self._room - self.left, 0.0
        for channel in self._channels(*_LEGEND_CHANNELS):
            legend = channel.get("legend", {})
            if legend is None or channel.get("scale", {}) is None:
                continue
            if room < inf:
                channel["legend"] = legend = legend | {"orient": "bottom"}
                legend["direction"] = "horizontal"
            if not _is_discrete(channel) or not (names := self._values(channel)):
                continue
            lines = {name: wrapped(name, room - _KEY_PX, _LABEL_PX) for name in names}
            entries = [widest(each, _LABEL_PX) + _KEY_PX for each in lines.values()]
            title = text_width(str(legend.get("title") or ""), _LABEL_PX)
            columns = wanted = min(legend.get("columns") or len(names), len(names))
            while columns > 1 and _grid_width(entries, columns) > room:
                columns -= 1
            if columns < wanted:
                legend["columns"] = columns
            if any(each[1:] for each in lines.values()):
                legend |= {"labelExpr": label_lookup(lines), "labelLimit": 0, "gridAlign": "each"}
            width = _grid_width(entries, columns)
            if legend.get("titleOrient") == "left":
                if width + title > room:
                    legend["titleOrient"] = "top"
                else:
                    width += title
            extent = max(extent, self.left + width)
        return extent

    def _channels(self, *names: str) -> list[Json]:
        found = (layer["encoding"].get(name) for layer in self._layers for name in names)
        return [each for each in found if each and "field" in each]

    def _values(self, channel: Json) -> list[str]:
        domain = (channel.get("scale") or {}).get("domain")
        known = domain if isinstance(domain, list) else self._labels.get(channel["field"], [])
        return list(map(str, known))

    def _side(self, name: str, channels: Sequence[Json]) -> float:
        size = self._view.get(name)
        if isinstance(size, int | float):
            return size
        step: float = size.get("step", _USUAL_STEP_PX) if isinstance(size, dict) else _USUAL_STEP_PX
        bands = (len(self._values(each)) * step for each in channels if _is_discrete(each))
        return max(bands, default=0) or _USUAL_SIDE_PX

    def _axis_labels(self, channels: Sequence[Json]) -> dict[str, list[str]]:
        """The lines of each, by its value. An axis of numbers has none: Vega thins those out."""
        for channel in channels:
            axis = _axis(channel)
            if (listed := axis.get("labelExpr", "")).endswith("]]" + _BY_POSITION):
                every = json.loads(listed.removesuffix(_BY_POSITION))
                return {str(at): lines for at, lines in enumerate(every)}
            if _is_discrete(channel) and axis.get("labels", True) and not listed:
                return {name: [name] for name in self._values(channel)}
        return {}

    def _fit_y_axis(self) -> float:
        drawn = [
            each for each in self._ys if None not in (each.get("axis", 0), each.get("scale", 0))
        ]
        if not drawn:
            return 0
        labels = _NUMBERS_PX * _axis(drawn[0]).get("labels", True)
        if names := self._axis_labels(drawn):
            room = min(0.4 * self._room, 180)
            lines = {name: wrapped(each, room, _LABEL_PX) for name, each in names.items()}
            labels = max(widest(each, _LABEL_PX) for each in lines.values())
            if lines != names:
                lookup = label_lookup(lines)
                middle = f"({_LINE_PX} - {_LINE_PX} * length({lookup})) / 2"
                _set_axes(drawn, labelExpr=lookup, labelOffset={"expr": middle})
                needed = len(lines) * (_LINE_PX * max(map(len, lines.values())) + 4)
                self._view["height"] = self._height = max(self._height, needed)
                self.is_square = False
        title_lines = self._fit_titles(drawn, self._height + 20)
        return float(labels + _TICKS_PX + (8 + _LINE_PX * title_lines) * bool(title_lines))

    def _fit_x_labels(self, width: float) -> None:
        """They stay level while each word fits its place, and otherwise stand upright."""
        if not self._x_labels:
            return
        slot = width / len(self._x_labels)
        if self._slanted or width < self._level_width - 2 * len(self._x_labels):
            if width < self.width or not self._slanted:
                lines = {name: [" ".join(each)] for name, each in self._x_labels.items()}
                upright = {"labelAngle": -90, "labelAlign": "right", "labelBaseline": "middle"}
                _set_axes(self._xs, labelExpr=label_lookup(lines), **upright)
            return
        lines = {name: wrapped(each, slot - 3, _LABEL_PX) for name, each in self._x_labels.items()}
        if lines != self._x_labels:
            _set_axes(self._xs, labelExpr=label_lookup(lines), labelAngle=0)

    def _fit_titles(self, channels: Sequence[Json], room: float) -> int:
        """Gives the most lines that one has."""
        most = 0
        for channel in channels:
            owner = channel["axis"] if "title" in _axis(channel) else channel
            if (title := owner.get("title", channel["field"])) and isinstance(title, str | list):
                lines = wrapped(title, room, _TITLE_PX)
                most = max(most, len(lines))
                if lines[1:]:
                    owner["title"] = lines
        return most

    def _stagger_captions(self, width: float) -> None:
        """One that would run into its neighbour goes a line higher, and none passes the edge."""
        for layer in filter(_is_caption, self._layers):
            domain = (layer["encoding"]["x"].get("scale") or {}).get("domain")
            if not isinstance(domain, list) or domain[0] == domain[-1]:
                continue
            mark, ends = layer["mark"], list[float]()
            shifts: dict[str, list[int]] = {}
            for x, text in self._labels[_CAPTIONS]:
                length = text_width(text, mark.get("fontSize", _LABEL_PX))
                place = (x - domain[0]) / (domain[-1] - domain[0]) * width
                start = min(place, width - length)
                line = next((at for at, end in enumerate(ends) if end <= start), len(ends))
                ends[line : line + 1] = [start + length + 3]
                shifts[f"{x:g}"] = [-ceil(place - start), mark.get("dy", 0) - 11 * line]
            if any(each != [0, mark.get("dy", 0)] for each in shifts.values()):
                x_field = json.dumps(layer["encoding"]["x"]["field"])
                places = json.dumps([x for x, _ in self._labels[_CAPTIONS]])
                moves = json.dumps([shifts[f"{x:g}"] for x, _ in self._labels[_CAPTIONS]])
                own = f"({moves}[indexof({places}, datum[{x_field}])] || [0, 0])"
                mark |= {"dx": {"expr": f"{own}[0]"}, "dy": {"expr": f"{own}[1]"}}


def _axis(channel: Json) -> Json:
    return channel.get("axis") or {}


def _set_axes(channels: Sequence[Json], **settings: object) -> None:
    for channel in channels:
        if channel.get("axis", {}) is not None:
            channel["axis"] = _axis(channel) | settings


def _grid_width(entries: Sequence[float], columns: int) -> float:
    return sum(max(entries[column::columns]) for column in range(columns))
