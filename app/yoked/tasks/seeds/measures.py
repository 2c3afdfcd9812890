"""Accuracies and response times. People and twins are measured by the same code."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yoked.stats.forecasts import Estimate
from yoked.stats.rates import rates
from yoked.tasks.defaults import of_member
from yoked.tasks.records import Json, Measured, Scalar, Summary
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.stimuli import DOMAINS

Mask = NDArray[np.bool_]
Array = NDArray[np.float64]

CURVE_POINTS = 8


def where(trials: pl.DataFrame, column: str, value: str | bool) -> Mask:
    """The trials that have this value. An empty cell has none."""
    # On a few hundred rows NumPy compares several times faster than a polars query can start.
    cells = trials.get_column(column)
    is_text = cells.dtype == pl.String and not cells.null_count()
    chosen: Mask = (cells == value).to_numpy() if is_text else cells.to_numpy() == value
    return chosen


@dataclass(frozen=True)
class TrialKinds:
    """What each of a learner's trials was, whatever the answer."""

    training: Mask
    test_1: Mask
    test_2: Mask
    spatial: Mask
    old: Mask
    other_domain: Mask
    congruent: Mask
    repeat: Mask
    switch: Mask
    outside_band: Array
    """Distance from the boundary; negative inside the band."""

    @classmethod
    def of(cls, trials: pl.DataFrame) -> Self:
        distance = trials.get_column("boundary_distance").to_numpy()
        return cls(
            training=where(trials, "phase", "training"),
            test_1=where(trials, "phase", "test_1"),
            test_2=where(trials, "phase", "test_2"),
            spatial=where(trials, "domain", "spatial"),
            old=where(trials, "novelty", "old"),
            other_domain=where(trials, "novelty", "other_domain"),
            congruent=where(trials, "congruent", True),
            repeat=where(trials, "switched", False),
            switch=where(trials, "switched", True),
            outside_band=np.where(where(trials, "outcome", "grow"), -distance, distance),
        )

    def take(self, rows: NDArray[np.intp]) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})

    @property
    def test(self) -> Mask:
        return self.test_1 | self.test_2

    @property
    def classification(self) -> Mask:
        return self.training | self.test

    @property
    def domains(self) -> dict[str, Mask]:
        return dict(zip(DOMAINS, (~self.spatial, self.spatial), strict=True))


def accuracies(settings: SeedsSettings, design: TrialKinds, correct: Array) -> Measured:
    """From a row of trials for each learner."""
    chosen = _selections(settings, design)
    masks = np.array(list(chosen.values()), np.float64)
    with np.errstate(invalid="ignore"):
        means = masks @ correct.T / masks.sum(axis=1, keepdims=True)
    return {f"{name}_accuracy": own for name, own in zip(chosen, means, strict=True)}


def describe(design: TrialKinds, correct: Array) -> Json:
    curves = {
        domain: _curve(correct[design.training & shown]) for domain, shown in design.domains.items()
    }
    distances = {
        "training": _by_distance(design.outside_band, correct, design.training),
        "test": _by_distance(design.outside_band, correct, design.test),
    }
    return {"curves": curves, "distances": distances}


def summarise_person(settings: SeedsSettings, trials: pl.DataFrame) -> Summary:
    design = TrialKinds.of(trials)
    correct = trials.get_column("accuracy").to_numpy()
    rts_ms = trials.get_column("rt_ms").to_numpy()
    missed = where(trials, "missed", True)
    navigation = ~design.classification
    splits = design.domains | {"repeat": design.repeat, "switch": design.switch}
    timed = {"training": design.training, "test": design.test, "navigation": navigation} | {
        name: chosen & design.classification for name, chosen in splits.items()
    }
    answered = ~missed & ~np.isnan(rts_ms)
    measures: dict[str, Scalar] = {
        **of_member(accuracies(settings, design, correct[None])),
        **{name: _mean(own) for name, own in _peoples_scores(design, correct, missed).items()},
        **{f"{name}_rt_ms": _median(rts_ms[chosen & answered]) for name, chosen in timed.items()},
    }
    return Summary(measures, describe(design, correct))


def intervals(settings: SeedsSettings, trials: pl.DataFrame) -> dict[str, Estimate]:
    design, correct = TrialKinds.of(trials), trials.get_column("accuracy").to_numpy()
    chosen = _selections(settings, design).items()
    scores = {f"{name}_accuracy": correct[own] for name, own in chosen}
    return rates(scores | _peoples_scores(design, correct, where(trials, "missed", True)))


def _peoples_scores(design: TrialKinds, correct: Array, missed: Mask) -> dict[str, Array]:
    """The trials behind each rate that twins do not have."""
    navigation = ~design.classification
    return {
        "navigation_accuracy": correct[navigation],
        **{
            f"navigation_{domain}_accuracy": correct[navigation & shown]
            for domain, shown in design.domains.items()
        },
        "missed_share": missed[design.classification].astype(np.float64),
    }


def absent_measures(settings: SeedsSettings) -> dict[str, str]:
    names = ("training_repeat_accuracy", "training_switch_accuracy")
    reason = "Blocked training has no switches between the seeds to compare its repeats with."
    return dict.fromkeys(names, reason) if settings.regime == "blocked" else {}


def _selections(settings: SeedsSettings, design: TrialKinds) -> dict[str, Mask]:
    training, test = design.training, design.test
    near = np.abs(design.outside_band) <= settings.near_boundary
    quarter = 4 * (np.cumsum(training) - 1) // max(training.sum(), 1)
    splits = design.domains | {
        "near": near,
        "far": ~near,
        "congruent": design.congruent,
        "incongruent": ~design.congruent,
        "repeat": design.repeat,
        "switch": design.switch,
    }
    novelties = {"old": design.old, "new": test & ~design.old}
    return {
        **{domain: design.classification & shown for domain, shown in design.domains.items()},
        "training": training,
        **{f"training_q{k + 1}": training & (quarter == k) for k in range(4)},
        **{f"training_{name}": training & chosen for name, chosen in splits.items()},
        "test": test,
        "test_1": design.test_1,
        "test_2": design.test_2,
        **{f"test_{name}": test & chosen for name, chosen in (splits | novelties).items()},
        "test_other_domain": design.other_domain,
        "test_unseen": novelties["new"] & ~design.other_domain,
        **{
            f"test_{domain}_{novelty}": shown & chosen
            for domain, shown in design.domains.items()
            for novelty, chosen in novelties.items()
        },
    }


def _curve(correct: Array) -> list[float]:
    """Accuracy in equal stretches of one seed's training."""
    stretch = np.arange(len(correct)) * min(CURVE_POINTS, len(correct)) // max(len(correct), 1)
    return _group_means(stretch, correct)


def _by_distance(distance: Array, correct: Array, chosen: Mask) -> Json:
    levels, level = np.unique(distance[chosen], return_inverse=True)
    return {"at": levels.tolist(), "accuracy": _group_means(level, correct[chosen])}


def _group_means(group: NDArray[np.intp], values: Array) -> list[float]:
    means: list[float] = (np.bincount(group, values) / np.bincount(group)).round(3).tolist()
    return means


def _mean(values: NDArray[Any]) -> float | None:
    return float(values.sum() / len(values)) if len(values) else None


def _median(values: Array) -> float | None:
    return float(np.median(values)) if len(values) else None
