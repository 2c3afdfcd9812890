"""What the fits of a sample add up to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
from scipy import special

from yoked.analysis.fits import ModelFit
from yoked.analysis.subjects import ALL_BASELINES
from yoked.fitting.baselines import RIGHT_ANSWER
from yoked.fitting.fit import WEIGHTS
from yoked.lessons import Floats
from yoked.printing import Listing, brief_fields
from yoked.stats.samples import mean_with_margin
from yoked.stats.selection import ModelSelection, select_models


@dataclass(frozen=True, kw_only=True)
class FittedPerson:
    participant: str
    condition: str
    included: bool
    fits: Mapping[str, ModelFit]
    refits: Mapping[str, Mapping[str, ModelFit]] = field(default_factory=dict)
    """For each model that was simulated on this person's trials, every model's fit to that."""

    __repr__ = brief_fields

    @property
    def is_scored(self) -> bool:
        return any(each.answered for each in self.fits.values())


class Lead(NamedTuple):
    """A mean difference between paired scores, with half its 95% interval."""

    mean: float
    margin: float
    n: int

    @classmethod
    def of(cls, differences: Floats) -> "Lead":
        mean, margin, n = mean_with_margin(differences)
        return cls(float(mean), float(margin), int(n))

    @property
    def is_clear(self) -> bool:
        return self.n > 1 and self.mean > self.margin


def for_recovery(conditions: Mapping[int, str], count: int) -> list[int]:
    """The first of these people, with the conditions taking turns."""
    by_condition: dict[str, list[int]] = {}
    for person, condition in conditions.items():
        by_condition.setdefault(condition, []).append(person)
    turns = chain.from_iterable(zip_longest(*by_condition.values()))
    return [person for person in turns if person is not None][:count]


@dataclass(frozen=True)
class Standings:
    asked: Sequence[str]
    everyone: Sequence[FittedPerson]
    """Excluded people too."""
    given_weight: float | None = None

    __repr__ = brief_fields

    @cached_property
    def failures(self) -> dict[str, str]:
        """A model that failed for anyone is left out for all, so that scores stay paired."""
        fits = (pair for person in self.everyone for pair in person.fits.items())
        return {model: each.error for model, each in fits if each.error}

    @cached_property
    def scored(self) -> list[FittedPerson]:
        return Listing(person for person in self.everyone if person.is_scored)

    @cached_property
    def people(self) -> list[FittedPerson]:
        return Listing(person for person in self.scored if person.included)

    @cached_property
    def has_right_answers(self) -> bool:
        curves = (
            curve for p in self.scored for each in p.fits.values() for curve in each.own_curves
        )
        return any(point is not None for curve in curves for point in curve)

    @property
    def shows_choices(self) -> bool:
        return any(each.shows_choices for person in self.scored for each in person.fits.values())

    @cached_property
    def _sound(self) -> list[str]:
        unfit = {*self.failures, *[RIGHT_ANSWER] * (not self.has_right_answers)}
        return [model for model in self.asked if model not in unfit]

    @cached_property
    def weight(self) -> int:
        """Its place among the `WEIGHTS`. No held-out answer bears on it, even by an exclusion."""
        if self.given_weight is not None:
            return WEIGHTS.index(self.given_weight)
        models = [model for model in self._sound if model not in ALL_BASELINES] or self._sound
        found = [person.fits[model].validation for person in self.scored for model in models]
        return int(np.sum(found, axis=0).argmax()) if found else 0

    @cached_property
    def models(self) -> list[str]:
        """Best first."""
        return sorted(self._sound, key=lambda model: -self.scores(model).sum())

    @property
    def learners(self) -> list[str]:
        return [model for model in self.models if model not in ALL_BASELINES]

    @property
    def baselines(self) -> list[str]:
        return [model for model in self.models if model in ALL_BASELINES]

    @property
    def rival(self) -> str:
        """The runner-up or, if a baseline wins, the best model that learns."""
        winner, second = self.models[:2]
        return next(iter(self.learners), second) if winner in ALL_BASELINES else second

    def scores(self, model: str) -> Floats:
        return np.array([person.fits[model].scores[self.weight] for person in self.people])

    def lead(self, model: str, over: str) -> Lead:
        return Lead.of(self.scores(model) - self.scores(over))

    def best_for(self, fits: Mapping[str, ModelFit]) -> str:
        return max(self.models, key=lambda model: fits[model].scores[self.weight])

    @cached_property
    def selection(self) -> ModelSelection:
        trials = np.array([person.fits[self.models[0]].answered for person in self.people])
        scores = np.column_stack([self.scores(model) for model in self.models])
        return select_models(WEIGHTS[self.weight] * trials[:, None] * scores)

    def simulated(self, origin: str) -> list[tuple[ModelFit, Mapping[str, ModelFit]]]:
        """Each fit of that model that was simulated, with every model's fit to the simulation."""
        found = ((person.fits[origin], person.refits.get(origin)) for person in self.scored)
        return [
            (own, refits)
            for own, refits in found
            if refits and all(model in refits and refits[model].answered for model in self.models)
        ]

    def chance_of_telling(self, one: str, other: str) -> float | None:
        """That a study of this size ranks the true model of the two first, in the worse case.

        It allows for the error of the simulation itself, and is None without one.
        """
        chances = []
        for true, false in ((one, other), (other, one)):
            refits = [each for _, each in self.simulated(true)]
            leads = np.array(
                [r[true].scores[self.weight] - r[false].scores[self.weight] for r in refits]
            )
            if len(leads) < 2:
                return None
            error = leads.std(ddof=1) * np.sqrt(1 / len(leads) + 1 / len(self.people))
            chances.append(special.stdtr(len(leads) - 1, leads.mean() / max(error, 1e-12)))
        return float(min(chances))
