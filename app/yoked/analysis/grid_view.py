"""Which plane of a grid is drawn: one setting along x, one as lines, and the others held."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.grid import Grid, level_text
from yoked.errors import FieldError
from yoked.models.contract import Setting


@dataclass(frozen=True, kw_only=True)
class View:
    grid: Grid
    x: str
    lines: str | None
    held: Mapping[str, Setting]
    """The level of each other setting that the grid varies."""

    @property
    def choices(self) -> dict[str, str]:
        """What `choose_view` takes to give this view."""
        held = {name: level_text(level) for name, level in self.held.items()}
        return {"x": self.x, **({"lines": self.lines} if self.lines else {}), **held}

    @property
    def held_in_words(self) -> str:
        held = self.held.items()
        return ", ".join(f"{self.grid.title(name).lower()} {level_text(at)}" for name, at in held)

    def points(self) -> NDArray[np.intp]:
        """Their places in the grid, with a row for each line."""
        grid = self.grid
        places = np.arange(grid.size).reshape(grid.shape)
        for name, level in self.held.items():
            places = places.take([grid.levels[name].index(level)], list(grid.levels).index(name))
        last = np.moveaxis(places, list(grid.levels).index(self.x), -1)
        return last.reshape(-1, len(grid.levels[self.x]))

    def parallel_views(self) -> Iterator[Self]:
        """This one, and then those with the held settings at their other levels."""
        yield self
        for levels in product(*(self.grid.levels[name] for name in self.held)):
            if (held := dict(zip(self.held, levels, strict=True))) != self.held:
                yield replace(self, held=held)


def choose_view(grid: Grid, choices: Mapping[str, str]) -> View:
    """By default the settings with most levels are drawn, and the rest are the twin's own."""
    by_levels = sorted(grid.varied, key=lambda name: len(grid.levels[name]))[::-1]
    x = _pick("x", choices.get("x"), by_levels or list(grid.levels)[-1:])
    others = [name for name in by_levels if name != x]
    wanted = None if choices.get("lines") == x else choices.get("lines")
    lines = _pick("lines", wanted, others) if others else None
    own = grid.twin.settings
    held = {}
    for name in (name for name in grid.varied if name not in (x, lines)):
        own_first = sorted(grid.levels[name], key=lambda level: level != own[name])
        levels = {level_text(level): level for level in own_first}
        held[name] = levels[_pick(name, choices.get(name), list(levels))]
    return View(grid=grid, x=x, lines=lines, held=held)


def _pick(name: str, wanted: str | None, options: list[str]) -> str:
    if wanted and wanted not in options:
        raise FieldError({name: f"In this sweep it can be: {', '.join(options)}."})
    return wanted or options[0]
