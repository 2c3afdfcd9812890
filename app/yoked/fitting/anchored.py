"""The readout for angles that can be measured from an anchor, which the lesson before has shown."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from yoked.fitting.readouts import BLOCK, Aims, AngleReadout, Ask, Part
from yoked.lessons import Floats, Lessons, Mask
from yoked.models.contract import Range
from yoked.models.running import answers_of

_RECENT_TURNS = 8
_MEMORY_STEPS = (0.2, 0.4, 0.6, 0.8)
_REPEATING = (0.3, 0.22, 0.14, 0.07, 0.02)
"""The share of answers that repeat recent turns once feedback stops, below, between and above those
steps. Someone who cannot place a stimulus cannot tell which rule went with it either."""


class AnchoredReadout(AngleReadout):
    """A model's rule is the turn from its answer about the anchor to its answer now.

    The person turns that rule from where they remember the anchor, turns it from the anchor as
    shown, turns it the wrong way, or repeats the turns that they were shown last.
    """

    ranges: ClassVar[Mapping[str, Range]] = {
        **AngleReadout.ranges,
        "anchoring": Range(0, 1, "How far answers start from the anchor, not from memory."),
        "mirroring": Range(0.005, 0.25, "The share that turn the rule the wrong way.", log=True),
    }
    count = 256

    def ranges_for(self, lessons: Lessons) -> Mapping[str, Range]:
        return AngleReadout.ranges if np.isnan(lessons.anchors).all() else self.ranges

    def parts(self) -> list[Part]:
        _, bias, _, anchoring, mirroring = self.settings.values()
        parts: list[Part] = []
        for repeating in _REPEATING:
            own = (1 - mirroring) * (1 - repeating)
            parts += [(own * (1 - anchoring), bias), (own * anchoring, bias), (mirroring, -bias)]
            parts.append(((1 - mirroring) * repeating, bias))
        return parts

    def aims(self, ask: Ask, lessons: Lessons, since: int, *, anchored: bool | Mask) -> Aims:
        remembered, rules = self.rules(ask, lessons, since, anchored=anchored)
        told = answers_of(self.layout, lessons.targets.astype(np.float64))
        count, sums = _so_far(np.exp(1j * (told - lessons.anchors)), since)
        turns = np.angle(sums[count] - sums[np.maximum(count - _RECENT_TURNS, 0)])
        anchors = lessons.anchors[since:]
        asked = ~np.isnan(anchors)
        aims = np.repeat(self.in_steps(remembered)[..., None], 4, axis=-1)
        aims[:, asked, 1] = self.in_steps(anchors[asked] + rules[:, asked])
        aims[:, asked, 2] = self.in_steps(anchors[asked] - rules[:, asked])
        aims[:, asked, 3] = self.in_steps(np.where(count, anchors + turns, np.nan)[asked])
        # Memory is the mean cosine of their errors without an anchor, but for the first quarter.
        closeness = np.cos(lessons.responses - told)
        count, sums = _so_far(np.where(np.isnan(lessons.anchors), closeness, np.nan), since)
        memory = (sums[count] - sums[count // 4]) / np.maximum(count - count // 4, 1)
        count, sums = _so_far(np.where(np.isnan(lessons.anchors), np.nan, ~np.isnan(told)), since)
        untold = asked & (count > 0) & (sums[count] == sums[count - 1])
        level = np.where(untold, np.digitize(memory, _MEMORY_STEPS), len(_MEMORY_STEPS))
        blocks = 4 * level[:, None] + np.arange(4)
        return np.asarray(aims + (BLOCK * blocks).astype(np.int16))

    def rules(
        self, ask: Ask, lessons: Lessons, since: int, *, anchored: bool | Mask
    ) -> tuple[Floats, Floats]:
        """Each member's answers from memory, and its rules, which are NaN without an anchor."""
        anchors = lessons.anchors[since:]
        # The lesson before is asked again, without its outcome, now that it has been learnt.
        again = ~np.isnan(anchors)
        rows = np.repeat(np.arange(since, len(lessons)), 1 + again)
        places = np.cumsum(1 + again) - 1
        rows[places[again] - 1] -= 1
        asked = lessons[rows]
        asked.targets[places[again] - 1] = asked.responses[places[again] - 1] = np.nan
        answers = answers_of(self.layout, ask(asked))
        own, before = answers[:, places], answers[:, places - 1]
        rules = np.where(again, own - np.where(anchored, anchors, before), np.nan)
        return np.where(again, before + rules, own), rules


def _so_far(values: Floats, since: int) -> tuple[Floats, Floats]:
    """How many values that are not NaN come before each lesson, and their running sums."""
    known = ~np.isnan(values)
    sums = np.cumulative_sum(values[known], include_initial=True)
    return (np.cumsum(known) - known)[since:], sums
