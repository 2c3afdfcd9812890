"""Readouts turn a model's output into a probability for each response that a person could give.

Densities are multiples of that of a guess. They are looked up in a table, which has a column for
each setting of the readout, since a fit needs some hundred million of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from yoked.fitting.samples import spread
from yoked.lessons import Floats, Indices, Layout, Lessons, Mask
from yoked.models.contract import Range
from yoked.models.running import answers_of

BINS = 256
"""Answers and outputs are rounded to this many steps."""

Aims = NDArray[np.int16]
"""What each member aims at, in steps, shaped (members, lessons, parts)."""
Part = tuple[Floats | float, Floats]
"""An aim's share of the answers that are not guesses, and its bias in degrees."""
Ask = Callable[[Lessons], Floats]
"""Takes a population through lessons, and gives its outputs."""

_LAPSE = Range(0.01, 0.8, "The share of answers that are guesses.", log=True)
_CARELESS, _CARELESS_SPREAD = 0.15, 4
"""The share of angles and numbers that are given carelessly, and how much more they vary."""
BLOCK = 2 * BINS
"""An aim at an angle is its step, or `BINS` for none, plus this for each block of the table."""


class Readout(ABC):
    ranges: ClassVar[Mapping[str, Range]]
    count: ClassVar[int] = 128
    inverted: ClassVar[bool] = False
    """A density is the guesses plus the sum of a row for each part, or plus one over that sum."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.settings = layout, spread(self.ranges, self.count)
        self._guesses = self.settings["lapse"].astype(np.float32)
        self._tables: dict[int, Floats] = {}

    def tables(self, starts: int = 1) -> tuple[Floats, Floats, bool]:
        """As the kernels take them, for the mean density of so many random starts."""
        if starts not in self._tables:
            assert starts == 1 or not self.inverted
            self._tables[starts] = np.ascontiguousarray(
                np.vstack(self.table()) / starts, np.float32
            )
        return self._tables[starts], self._guesses, self.inverted

    def probabilities(self, aims: Aims, settings: Indices) -> Floats:
        """Of each candidate, for aims whose other axes are those of `settings`."""
        from yoked.fitting import kernels

        # Laid out case by case, since NumPy is slow along a short last axis.
        cases = np.asfortranarray(aims.reshape(-1, 1, aims.shape[-1]))
        rows = np.ascontiguousarray(self.rows(cases, self.candidates).T)
        found = kernels.single_densities(rows, settings.ravel(), self.tables())
        found /= found.sum(axis=1, keepdims=True)
        return np.asarray(found.reshape(*settings.shape, len(self.candidates)))

    def ranges_for(self, lessons: Lessons) -> Mapping[str, Range]:
        """Of the settings that make a difference to those lessons."""
        return self.ranges

    @abstractmethod
    def table(self) -> list[Floats]: ...

    @abstractmethod
    def aims(self, ask: Ask, lessons: Lessons, since: int, *, anchored: bool | Mask) -> Aims:
        """For the lessons from `since` on, which the population has yet to go through."""

    @abstractmethod
    def rows(self, aims: Aims, answers: Floats) -> Aims:
        """The table's rows for those answers, which broadcast against all axes but the last."""

    @property
    def log_guess(self) -> float:
        """The log probability of a guess, or its log density in radians or the number's units."""
        low, high = self.layout.bounds
        sizes = {"choice": self.layout.size, "angle": 2 * np.pi, "number": high - low}
        return -float(np.log(sizes[self.layout.kind]))

    @property
    @abstractmethod
    def candidates(self) -> Floats:
        """Answers that a guess gives equally often, and that stand for all the others."""


class ChoiceReadout(Readout):
    """A softmax over the options' worths, with a leaning to the last option, and guesses."""

    ranges: ClassVar[Mapping[str, Range]] = {
        "sharpness": Range(1.5, 24, "The softmax's inverse temperature.", log=True),
        "bias": Range(-0.15, 0.15, "Added to the worth of the last option."),
        "lapse": replace(_LAPSE, low=0.004),
    }
    inverted = True

    def table(self) -> list[Floats]:
        sharpness, bias, lapse = self.settings.values()
        lead = np.arange(-BINS, BINS)[:, None] * (2 / BINS)
        scale = self.layout.size * (1 - lapse)
        return [np.exp(sharpness * (lead + sign * bias)) / scale for sign in (-1, 0, 1)]

    def aims(self, ask: Ask, lessons: Lessons, since: int, *, anchored: bool | Mask) -> Aims:
        outputs = ask(lessons[since:])
        steps = np.clip(outputs, -0.5, 1.49) * (BINS / 2)
        if np.isnan(steps).any():
            steps[np.isnan(steps).any(axis=-1)] = 0
        return np.asarray(np.rint(steps), np.int16)

    def rows(self, aims: Aims, answers: Floats) -> Aims:
        options = np.arange(self.layout.size)
        chosen = answers[..., None] == options
        blocks = 1 + (options == options[-1]).astype(int) - chosen[..., -1:]
        own: Any = sum(aims[..., at] * chosen[..., at] for at in options.tolist())
        return np.asarray(aims - own[..., None] + ((2 * blocks + 1) * BINS).astype(np.int16))

    @property
    def candidates(self) -> Floats:
        return np.arange(self.layout.size, dtype=np.float64)


class AngleReadout(Readout):
    """Von Mises noise around the model's answer, with a steady bias, and guesses."""

    ranges: ClassVar[Mapping[str, Range]] = {
        "kappa": Range(2, 256, "The concentration of answers.", log=True),
        "bias_deg": Range(-14, 14, "A steady error, towards larger angles."),
        "lapse": _LAPSE,
    }

    def parts(self) -> list[Part]:
        return [(1, self.settings["bias_deg"])]

    def table(self) -> list[Floats]:
        errors, blocks = np.arange(BINS)[:, None] * (2 * np.pi / BINS), []
        for share, bias in self.parts():
            narrow, wide = (
                np.exp(kappa * (np.cos(errors - np.radians(bias)) - 1))
                for kappa in (self.kappa, self.kappa / _CARELESS_SPREAD)
            )
            bump = (1 - _CARELESS) * narrow / narrow.mean(axis=0) + _CARELESS * wide / wide.mean(
                axis=0
            )
            # Each column integrates exactly as a step function. A member that has diverged guesses.
            rows = np.vstack([bump, np.ones_like(bump)])
            blocks.append(np.maximum(rows * share * (1 - self.settings["lapse"]), 1e-12))
        return blocks

    @property
    def kappa(self) -> Floats:
        return self.settings["kappa"]

    def aims(self, ask: Ask, lessons: Lessons, since: int, *, anchored: bool | Mask) -> Aims:
        return self.in_steps(answers_of(self.layout, ask(lessons[since:]))[..., None])

    def in_steps(self, angles: Floats) -> Aims:
        with np.errstate(invalid="ignore"):
            steps = np.rint(angles * (BINS / (2 * np.pi))).astype(np.int16) & (BINS - 1)
        if (lost := np.isnan(angles)).any():
            steps[lost] = BINS
        return np.asarray(steps)

    def rows(self, aims: Aims, answers: Floats) -> Aims:
        errors = (self.in_steps(answers)[..., None] - aims) & np.int16(BINS - 1)
        return np.asarray(errors | (aims & np.int16(-BINS)))

    @property
    def candidates(self) -> Floats:
        return np.arange(0, BINS, 2) * (2 * np.pi / BINS)


class NumberReadout(AngleReadout):
    """Nearly normal noise that is folded back at the bounds, with a steady bias, and guesses.

    The scale is laid over half a circle, and the other half is its mirror image.
    """

    ranges: ClassVar[Mapping[str, Range]] = {
        "noise": Range(0.01, 0.4, "The SD of answers, as a share of the scale.", log=True),
        "bias": Range(-0.05, 0.05, "A steady error, as a share of the scale."),
        "lapse": _LAPSE,
    }

    def parts(self) -> list[Part]:
        return [(0.5, sign * 180 * self.settings["bias"]) for sign in (1, -1)]

    @property
    def kappa(self) -> Floats:
        return np.asarray((np.pi * self.settings["noise"]) ** -2)

    def aims(self, ask: Ask, lessons: Lessons, since: int, *, anchored: bool | Mask) -> Aims:
        halves = self.in_steps(np.clip(ask(lessons[since:]), 0, 1) * [np.pi, -np.pi])
        return halves + np.array([0, BLOCK], np.int16)

    def rows(self, aims: Aims, answers: Floats) -> Aims:
        return super().rows(aims, np.pi * np.clip(answers, 0, 1))

    @property
    def candidates(self) -> Floats:
        return (np.arange(BINS // 4) + 0.5) / (BINS // 4)


@cache
def readout_for(layout: Layout, kind: type[Readout] | None = None) -> Readout:
    usual = {"choice": ChoiceReadout, "angle": AngleReadout, "number": NumberReadout}
    return (kind or usual[layout.kind])(layout)
