"""Follows a session as it runs, and scores each answer one step ahead."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import accumulate

import numpy as np

from yoked.fitting.candidates import Candidate, Subject, asking
from yoked.lessons import Floats, Indices, Lessons
from yoked.stats.golden import GOLDEN_STEP

_DRAWS = 32


class Follower:
    """Several models and their posteriors, in which every answer so far has its full weight.

    It gives the same however the lessons are cut into calls.
    """

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.candidates = candidates
        self._populations = [candidate.start() for candidate in candidates]
        sizes = [len(candidate.points) for candidate in candidates]
        self._edges = np.array([0, *accumulate(sizes)])
        self._anchored = np.repeat([each.anchored for each in self._populations], sizes)[:, None]
        self._members = 1 / np.repeat(np.array(sizes, float), sizes)
        self._settings: dict[int, Floats] = {}
        self.log_p, self.accuracy = np.zeros((2, len(candidates), 0))
        """For each model and lesson: the log density of the answer, or 0 if there was none, and
        the accuracy that the model expected of the person."""

    def go_on(self, subject: Subject) -> None:
        from yoked.fitting import kernels

        since, lessons, readout = self.log_p.shape[1], subject.lessons, subject.readout
        if since == len(lessons):
            return
        aims = subject.aims(self._ask, since, anchored=self._anchored)
        answers, models = lessons.responses[since:], len(self._populations)
        rows = np.ascontiguousarray(readout.rows(aims, np.nan_to_num(answers)).swapaxes(0, 1))
        densities = np.ones((len(answers), models))
        members, settings = np.empty((2, len(answers), models), np.int64)
        for at, group in enumerate(subject.groups[since:].tolist()):
            state = self._edges, self._members, self._settings_of(group, subject)
            members[at], settings[at] = kernels.draw(*state, (since + at) * GOLDEN_STEP % 1)
            if not np.isnan(answers[at]):
                densities[at] = kernels.update(rows[at], readout.tables(), *state)
        drawn = aims[members, np.arange(len(answers))[:, None]]
        worth = lessons.layout.accuracy(readout.candidates, lessons.correct[since:, None, None])
        accuracy = (readout.probabilities(drawn, settings) * worth).sum(axis=-1)
        self.log_p = np.concatenate([self.log_p, np.log(densities).T], axis=1)
        self.accuracy = np.concatenate([self.accuracy, accuracy.T], axis=1)

    def predict(self, model: int, subject: Subject) -> Floats:
        """The chance of each of the readout's candidates in the last lesson, which is to come."""
        population, last = deepcopy(self._populations[model]), len(subject.lessons) - 1
        aims = subject.aims(asking(population), last, anchored=population.anchored)[:, 0]
        members, settings = self.draw(model, _DRAWS, subject)
        chances = subject.readout.probabilities(aims[members], settings[:, subject.groups[-1]])
        return np.asarray(chances.mean(axis=0))

    def draw(self, model: int, count: int, subject: Subject) -> tuple[Indices, Indices]:
        """Members at even quantiles of the posterior, each with a setting for every group.

        Until a person is practised, they are taken to go on as they have begun.
        """
        from yoked.fitting import kernels

        edges, groups = self._edges[model : model + 2], range(2 * subject.lessons.layout.questions)
        even = np.full((len(self._members), subject.readout.count), 1 / subject.readout.count, "f")
        known = [self._settings.get(at, self._settings.get(at & ~1, even)) for at in groups]
        drawn = np.array(
            [
                [kernels.draw(edges, self._members, own, (at + 0.5) / count)[:, 0] for own in known]
                for at in range(count)
            ]
        )
        return drawn[:, 0, 0] - edges[0], drawn[..., 1]

    def stored_bytes(self) -> int:
        shares = sum(each.nbytes for each in self._settings.values())
        return shares + sum(each.stored_bytes() for each in self._populations)

    def _ask(self, lessons: Lessons) -> Floats:
        return np.concatenate([asking(each)(lessons) for each in self._populations])

    def _settings_of(self, group: int, subject: Subject) -> Floats:
        if group not in self._settings:
            count = subject.readout.count
            self._settings[group] = np.full((len(self._members), count), 1 / count, np.float32)
        return self._settings[group]
