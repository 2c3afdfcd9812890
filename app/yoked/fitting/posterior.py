"""The posterior over a model's members and its readout's settings, and what it predicts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yoked.fitting.candidates import Subject
from yoked.fitting.readouts import Aims
from yoked.lessons import Floats, Indices, Mask

_NEGLIGIBLE = -30
"""The logarithm of the least share that is kept. Numbers too near 0 are slow."""


class Posterior(NamedTuple):
    """The first axis of each array runs over the weights that were given to the evidence."""

    members: Floats
    settings: dict[int, Floats]
    """For each group of lessons, the shares of the readout's settings, given each member."""
    readouts: int

    def joint(self, group: int) -> Floats:
        settings = self.settings.get(group, np.full(self.readouts, 1 / self.readouts, np.float32))
        return np.asarray(self.members[..., None].astype(np.float32) * settings)


class Best(NamedTuple):
    """The likeliest member, with its likeliest setting of the readout for each group of lessons."""

    member: int
    settings: Sequence[int]


class Evidence:
    """The log-likelihood of some of a person's answers, under each member and setting."""

    def __init__(self, subject: Subject, aims: Aims, starts: int = 1) -> None:
        self._subject, self._tables = subject, subject.readout.tables(starts)
        self._answered = ~np.isnan(subject.lessons.responses)
        rows = subject.readout.rows(aims, np.nan_to_num(subject.lessons.responses))
        by_start = rows.reshape(-1, starts, *rows.shape[1:]).swapaxes(1, 2)
        self._rows = np.ascontiguousarray(by_start).reshape(*by_start.shape[:2], -1)
        self._logliks: dict[int, Floats] = {}

    def add(self, lessons: Mask) -> None:
        from yoked.fitting import kernels

        for group, own in self._by_group(lessons):
            for first in range(0, len(own), kernels.TRIALS_IN_A_PRODUCT):
                some = own[first : first + kernels.TRIALS_IN_A_PRODUCT]
                loglik = np.log(kernels.likelihoods(self._rows, some, self._tables))
                self._logliks[group] = self._logliks.get(group, 0) + loglik.astype(np.float32)

    def posterior(self, weights: Sequence[float]) -> Posterior:
        scale = np.array(weights, np.float32)[:, None]
        members, settings = np.zeros((len(weights), len(self._rows))), {}
        for group, loglik in self._logliks.items():
            peak = loglik.max(axis=1)
            shares = np.exp(np.maximum(scale[..., None] * (loglik - peak[:, None]), _NEGLIGIBLE))
            totals = shares.sum(axis=2)
            settings[group] = shares / totals[..., None]
            members += scale * peak + np.log(totals)
        members = np.exp(np.maximum(members - members.max(axis=1, keepdims=True), _NEGLIGIBLE))
        members /= members.sum(axis=1, keepdims=True)
        return Posterior(members, settings, self._subject.readout.count)

    def best(self) -> Best:
        peaks = sum((each.max(axis=1) for each in self._logliks.values()), np.zeros(1))
        member = int(peaks.argmax())
        found = {group: int(each[member].argmax()) for group, each in self._logliks.items()}
        # The first of Sobol's points lies in a corner, and the second in the middle.
        groups = range(2 * self._subject.lessons.layout.questions)
        return Best(member, [found.get(group, 1) for group in groups])

    def forecast(self, posterior: Posterior, lessons: Mask) -> Floats:
        """For each weight, the log density of each answer there. None of them informs another."""
        from yoked.fitting import kernels

        found = np.empty((len(posterior.members), len(lessons)))
        for group, own in self._by_group(lessons):
            found[:, own] = kernels.predictive(
                self._rows, own, self._tables, posterior.joint(group)
            )
        return np.asarray(np.log(found[:, lessons & self._answered]))

    def _by_group(self, lessons: Mask) -> list[tuple[int, Indices]]:
        groups, chosen = self._subject.groups, lessons & self._answered
        present = np.unique(groups[chosen]).tolist()
        return [(group, np.flatnonzero(chosen & (groups == group))) for group in present]
