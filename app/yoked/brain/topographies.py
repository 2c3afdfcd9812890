"""Values over the sensors, drawn as a head seen from above."""

from base64 import b64encode
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor
from scipy.interpolate import RBFInterpolator

from yoked.brain.sensors import Sensors, positions
from yoked.tasks.charts.theme import INK, short
from yoked.tasks.records import Json

_RAMP = ("#2166ac", "#f7f7f7", "#b2182b")
_SIZE_PX = 124
_PIXELS = 40
_MARGIN = 0.92
_NOSE = "M-7,0L0,-9L7,0"


class Head:
    """The sensors, flattened so that distance from the centre is their angle from the top."""

    def __init__(self, sensors: Sensors) -> None:
        sites = range(len(sensors.neighbourhoods))
        places = positions(sensors.info)
        points = np.array([places[sensors.site_of == site].mean(axis=0) for site in sites])
        # The centre of the sphere that fits best, since |p|² = 2 p·c + k on it.
        terms = np.column_stack([2 * points, np.ones(len(points))])
        x, y, z = (points - np.linalg.lstsq(terms, np.square(points).sum(axis=1))[0][:3]).T
        tilt, turn = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
        radius = _MARGIN * tilt / tilt.max()
        self._flat = np.column_stack([radius * np.cos(turn), -radius * np.sin(turn)])

    def chart(
        self, values: NDArray[np.float64], marked: NDArray[np.bool_], *, limit: float, title: Json
    ) -> Json:
        """`marked` sites are drawn large, in the colour of the title."""
        sites = [
            {"x": short(x), "y": short(y), "value": short(value), "marked": own}
            for (x, y), value, own in zip(
                (self._flat + 1) * _SIZE_PX / 2, np.nan_to_num(values), marked.tolist(), strict=True
            )
        ]
        place = {axis: {"field": axis, "type": "quantitative", "scale": None} for axis in "xy"}
        centre = {"x": _SIZE_PX / 2, "y": _SIZE_PX / 2}
        picture = {"url": self._picture(values / limit), "width": _SIZE_PX, "height": _SIZE_PX}
        ring = {"radius": _SIZE_PX / 2, "theta": 0, "theta2": 2 * np.pi, **centre, "type": "arc"}
        once = [
            {"type": "image", **centre, **picture},
            {**ring, "fill": None, "stroke": INK, "strokeWidth": 2.5},
            {"type": "point", **centre, "y": 0, "shape": _NOSE, "size": 4, "color": INK},
        ]
        colour = {
            "field": "value",
            "type": "quantitative",
            "scale": {"domain": [-limit, 0, limit], "range": _RAMP, "interpolate": "rgb"},
            "legend": {
                "title": "Mean ρ",
                "gradientLength": 100,
                "tickCount": 3,
                "orient": "left",
                "direction": "vertical",
                "gradientThickness": 9,
            },
        }
        large = {"size": 26, "fill": title["color"], "stroke": "white", "strokeWidth": 0.8}
        return {
            "width": _SIZE_PX,
            "height": _SIZE_PX,
            "title": title,
            "data": {"values": sites},
            "layer": [
                *({"data": {"values": [{}]}, "mark": mark} for mark in once),
                {
                    "mark": {"type": "circle", "size": 2, "stroke": "#555555", "opacity": 1},
                    "encoding": {**place, "fill": colour},
                },
                {
                    "transform": [{"filter": "datum.marked"}],
                    "mark": {"type": "circle", "opacity": 1, **large},
                    "encoding": place,
                },
            ],
        }

    def _picture(self, values: NDArray[np.float64]) -> str:
        steps, known = (np.arange(_PIXELS) + 0.5) / _PIXELS * 2 - 1, np.isfinite(values)
        grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        smooth = RBFInterpolator(self._flat[known], values[known], kernel="linear", smoothing=1e-6)
        ramp, levels = np.array([ImageColor.getrgb(colour) for colour in _RAMP]), smooth(grid)
        colours = [np.interp(levels, [-1, 0, 1], channel) for channel in ramp.T]
        inside = 255 * np.clip((1 - np.hypot(*grid.T)) * _PIXELS / 2 + 0.3, 0, 1)
        pixels = np.column_stack([*colours, inside]).reshape(_PIXELS, _PIXELS, 4)
        Image.fromarray(pixels.astype(np.uint8)).save(file := BytesIO(), "png")
        return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"
