"""The general fit of the linear network, and what it says of one person's retest."""

from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from yoked.fitting.anchored import AnchoredReadout
from yoked.fitting.candidates import Candidate, Subject, asking
from yoked.fitting.fit import parameters_of, readout_of
from yoked.fitting.posterior import Evidence
from yoked.lessons import Floats, Layout
from yoked.models.library.linear import Linear
from yoked.papers.holton.fit import grid
from yoked.papers.holton.fit.baseline import fit_baseline
from yoked.stats.circular import Angles
from yoked.tasks.plants.course import SUMMERS, WINTERS, Course
from yoked.tasks.plants.twins import NETWORK

EVIDENCE_WEIGHT = 0.3
"""A forecast is made before there is a study to choose the weight, so it is fixed."""
STARTS = 20
A, B, RETEST = range(3)
"""The stretches of the paper's design, which is the only one that this fit is for."""

# A looser cluster of answers cannot be told from guesses.
_LEAST_SUMMER_KAPPA = 3
_WINTER, _PRACTISED_WINTERS = 1, 3


@cache
def _networks(layout: Layout) -> Candidate:
    pairs = product(grid.INIT_SCALES.tolist(), grid.LEARNING_RATES.tolist())
    points: list[Any] = [
        NETWORK | {"init_scale": scale, "learning_rate": rate} for scale, rate in pairs
    ]
    return replace(Candidate.of(Linear, layout), points=points, starts=STARTS)


class PlantFit:
    """Made from A and B alone. The subject's retest, if it has one, is only scored."""

    def __init__(self, course: Course, subject: Subject) -> None:
        self._course, self._subject = course, subject
        self._networks = _networks(subject.lessons.layout)
        aims = subject.aims(asking(self._networks.start()), anchored=False)
        self._evidence = Evidence(subject, aims, STARTS)
        self._evidence.add(~subject.held_out)
        self._posterior = self._evidence.posterior([EVIDENCE_WEIGHT])
        self._errors = course.response - course.location

    @property
    def scale_shares(self) -> Floats:
        """The probability of each initial scale."""
        return np.asarray(self._posterior.members.reshape(grid.SHAPE).sum(axis=1))

    def settings(self) -> dict[str, float]:
        winter = readout_of(self._subject, self._posterior, _WINTER)
        winter["winter_kappa"], winter["winter_lapse"] = winter.pop("kappa"), winter.pop("lapse")
        found = parameters_of(self._networks, self._posterior) | winter
        low, high = grid.laziness_interval(self.scale_shares)
        late = [_second_half(self._errors[p][SUMMERS]) for p in self._course.parts[:RETEST]]
        summer = fit_baseline(np.concatenate(late), least_kappa=_LEAST_SUMMER_KAPPA)
        return {name: float(values[0]) for name, values in found.items()} | {
            "laziness": grid.mean_laziness(self.scale_shares),
            "laziness_low": low,
            "laziness_high": high,
            "summer_lapse": summer.lapse,
        }

    def lumper_probability(self) -> float:
        """The posterior share of networks that, with the person's bias, would be lumpers.

        They go through A's trials again without winter feedback, since the real retest is not
        logged when B ends.
        """
        course, readout = self._course, self._subject.readout
        assert isinstance(readout, AnchoredReadout)
        retest = course.design.stretches[RETEST]
        again = np.arange(retest.stop - retest.start) % course.parts[A].stop
        imagined, networks = self._subject.shown[again], self._networks.start()
        imagined.targets[WINTERS] = np.nan
        ask = asking(networks)
        ask(self._subject.shown[: course.parts[B].stop])
        rules = readout.rules(ask, imagined, 0, anchored=False)[1][:, WINTERS].astype(np.float32)
        # The mean cosine to a rule is the greater for the rule nearer the mean direction.
        mean = np.arctan2(np.sin(rules).sum(axis=1), np.cos(rules).sum(axis=1))
        applied = mean.reshape(-1, STARTS, 1) + np.radians(readout.settings["bias_deg"], dtype="f")
        lumpers = (np.cos(applied - course.rules["b"]) > np.cos(applied - course.rules["a"])).sum(
            axis=1
        )
        # Jeffreys' half counts: a few dozen starts that agree do not make a certainty.
        shares = (lumpers + 0.5) / (np.isfinite(applied).sum(axis=1) + 1)
        return float((self._posterior.joint(_PRACTISED_WINTERS)[0] * shares).sum())

    def retest_log_density(self) -> Floats:
        """Of each winter answer, given the feedback so far and no other retest answer."""
        winters = self._subject.held_out & (self._subject.lessons.question == _WINTER)
        return np.asarray(self._evidence.forecast(self._posterior, winters)[0])

    def baseline_retest_log_density(self) -> Floats:
        baseline = fit_baseline(self._errors[: self._course.parts[B].stop][WINTERS])
        return np.log(baseline.density(self._errors[self._course.parts[RETEST]][WINTERS]))


def _second_half(angles: Angles) -> Angles:
    return angles[len(angles) // 2 :]
