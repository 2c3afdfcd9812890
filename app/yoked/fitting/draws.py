"""Learners drawn from a person's posterior, who can be tried on lessons that are yet to come."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from yoked.fitting.candidates import Subject
from yoked.fitting.following import Follower
from yoked.fitting.readouts import Aims
from yoked.lessons import Floats, Indices
from yoked.models.population import Population
from yoked.models.running import go_once


class Draws:
    """So many from each of the follower's models, in order, who have had the subject's lessons."""

    def __init__(self, follower: Follower, subject: Subject, counts: Sequence[int]) -> None:
        self._since, self._populations = len(subject.lessons), list[Population]()
        places, settings, anchored = [], [], list[bool]()
        for model, count in enumerate(counts):
            if count:
                members, own = follower.draw(model, count, subject)
                distinct, place = np.unique(members, return_inverse=True)
                population = follower.candidates[model].start_some(distinct.tolist())
                self._populations.append(population)
                places.append(len(anchored) + place)
                settings.append(own)
                anchored += [population.anchored] * len(distinct)
        self._places, self._settings = np.concatenate(places), np.concatenate(settings)
        self._anchored = np.array(anchored)[:, None]
        if self._since:
            self._aims(self._populations, subject, 0)

    def chances(self, future: Subject, lessons: Indices) -> Floats:
        """Shaped (draws, lessons, the readout's candidates). `future` goes on from the subject."""
        future = future.first(int(lessons.max()) + 1)
        aims = self._aims(deepcopy(self._populations), future, self._since)
        wanted = aims[self._places[:, None], lessons - self._since]
        return future.readout.probabilities(wanted, self._settings[:, future.groups[lessons]])

    def _aims(self, populations: Sequence[Population], subject: Subject, since: int) -> Aims:
        """Every draw of a model that fits badly may have diverged. They then guess."""
        return subject.aims(
            lambda lessons: np.concatenate([go_once(each, lessons) for each in populations]),
            since,
            anchored=self._anchored,
        )
