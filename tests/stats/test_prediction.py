"""Prediction intervals and recovery rates come true as often as they say."""

import numpy as np
import pytest
from scipy import stats

from yoked.stats.prediction import (
    Expected,
    Interval,
    difference_interval,
    future_means,
    shares_first,
)

POPULATIONS = {
    "normal": lambda random, size: random.normal(3, 2, size),
    "skewed": lambda random, size: random.exponential(1, size),
    "two humps": lambda random, size: random.beta(0.2, 0.4, size),
}


@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.parametrize(("simulated", "people"), [(150, 50), (30, 100), (100, 10)])
def test_an_interval_holds_a_new_studys_mean_19_times_in_20(population, simulated, people):
    draw, random = POPULATIONS[population], np.random.default_rng(1)
    pairs = zip(draw(random, (3000, simulated)), draw(random, (3000, people)), strict=True)
    held = [Expected.of(own).interval(people).holds(new.mean()) for own, new in pairs]
    assert 0.92 < np.mean(held) < 0.965


@pytest.mark.parametrize("share", [0.02, 0.5])
def test_a_share_is_predicted_even_if_no_simulated_person_showed_it(share):
    simulated, people = 30, 50
    coverage = 0
    for ones in range(simulated + 1):
        _, low, high = Expected.of(1.0 * (np.arange(simulated) < ones)).interval(people)
        inside = stats.binom.pmf(
            np.arange(round(low * people), round(high * people) + 1), people, share
        )
        coverage += stats.binom.pmf(ones, simulated, share) * inside.sum()
    assert 0.945 < coverage < 0.999


def test_a_difference_is_predicted_between_unlike_groups():
    random, held = np.random.default_rng(2), []
    for _ in range(3000):
        groups = [Expected.of(random.normal(1, 3, 12)), Expected.of(random.normal(0, 1, 80))]
        found = random.normal(1, 3, 20).mean() - random.normal(0, 1, 60).mean()
        held.append(difference_interval(groups, [20, 60]).holds(found))
    assert np.mean(held) == pytest.approx(0.95, abs=0.012)


def test_the_interval_score_adds_forty_times_a_miss_to_the_width():
    assert [Interval(1, 0, 2).score(value) for value in (0.5, 2.5, -1)] == [2, 22, 42]


@pytest.mark.slow
def test_of_studies_that_are_given_a_chance_that_share_comes_true():
    """Over designs whose leads vary, with correlated scores and two unlike groups."""
    random, sizes, said, happened = np.random.default_rng(3), (20, 40), [], []

    def scores(means, counts):
        return [
            means + sd * (random.normal(size=(count, 3)) + 2 * random.normal(size=(count, 1)))
            for sd, count in zip((2, 1), counts, strict=True)
        ]

    for _ in range(2500):
        means = np.array([0, *random.uniform(-2, 1, 2)])
        said.append(shares_first(future_means(scores(means, (30, 30)), sizes), 0)[0])
        happened.append(np.concatenate(scores(means, sizes)).mean(axis=0).argmax() == 0)
    bins = np.digitize(said, [0.1, 0.5, 0.8, 0.95])
    for each in range(5):
        own = bins == each
        assert own.sum() > 150
        assert np.mean(happened, where=own) == pytest.approx(np.mean(said, where=own), abs=0.06)


def test_a_model_that_only_ties_is_not_recovered():
    own = np.random.default_rng(4).normal(size=(40, 1))
    scores = np.hstack([own, own, own - 5])
    assert shares_first(future_means([scores], [50]), 0).tolist() == [0, 1, 0]


@pytest.mark.parametrize("people", [(5, 20), (300, 5000)])
def test_future_means_vary_by_the_studys_sampling_and_the_simulations(people):
    random = np.random.default_rng(5)
    groups = [random.exponential(3, (60, 1)), random.normal(0, 1, (40, 1))]
    means, shares = future_means(groups, people), np.array(people) / sum(people)
    variances = [own.var() * (1 / len(own) + 1 / n) for own, n in zip(groups, people, strict=True)]
    sd = (shares**2 @ variances) ** 0.5
    assert means.mean() == pytest.approx(shares @ [own.mean() for own in groups], abs=0.1 * sd)
    assert means.std() == pytest.approx(sd, rel=0.06)
