"""Simulated plant participants against the sample that they were calibrated on."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from tests.support.holton import holton_sessions
from tests.support.plant_players import TASK
from yoked.tasks.plants import simulated
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.simulated import finisher
from yoked.tasks.plants.task import PlantsTask

SETTINGS = PlantSettings()
MEASURES = [
    *(("transfer", condition) for condition in SETTINGS.conditions),
    *((name, condition) for name in ("interference", "learned_b") for condition in ("near", "far")),
    *((name, None) for name in ("generalisation", "summer_accuracy", "onset_recall")),
    *((name, None) for name in ("at_chance", "took_notes", "lumper")),
]
SHARES = {"learned_b", "at_chance", "took_notes", "lumper"}


def outcome(settings, session):
    """As a plan counts a person: the excluded have no measures."""
    task = PlantsTask(settings)
    row = {"condition": session.condition, "excluded": task.exclusion(session)}
    return row if row["excluded"] else row | task.counted(task.summarise(session).measures)


def outcomes(sessions, settings=SETTINGS):
    rows = pl.DataFrame([outcome(settings, each) for each in sessions], infer_schema_length=None)
    excluded = pl.col("excluded").cast(pl.String).fill_null("")
    return rows.with_columns(
        at_chance=excluded == "at_chance",
        took_notes=excluded == "took_notes",
        lumper=pl.col("profile").cast(pl.String) == "lumper",
    )


@cache
def real():
    return outcomes(holton_sessions())


@cache
def simulated_people(count):
    conditions = SETTINGS.conditions
    return outcomes(finisher(SETTINGS, conditions[seed % 3], seed) for seed in range(3 * count))


def values(people, measure, condition):
    chosen = people.filter(condition=condition) if condition else people
    return chosen[measure].drop_nulls().cast(pl.Float64).to_numpy()


@pytest.mark.parametrize("count", [300, pytest.param(2000, marks=pytest.mark.slow)])
def test_means_spreads_and_shares_are_those_of_the_real_sample(count):
    for measure, condition in MEASURES:
        theirs = values(real(), measure, condition)
        ours = values(simulated_people(count), measure, condition)
        both = [f"{each.mean():.2f} ({each.std(ddof=1):.2f})" for each in (theirs, ours)]
        print(measure, condition, *both, sep=" | ")
        standard_error = theirs.std(ddof=1) / np.sqrt(len(theirs))
        assert ours.mean() == pytest.approx(theirs.mean(), abs=2 * standard_error), measure
        if measure not in SHARES:
            assert ours.std() == pytest.approx(theirs.std(), rel=0.2), measure


def test_planning_and_the_bots_share_one_participant():
    steps = TASK.draw_schedule("near", 5)
    random = np.random.default_rng([5, 1])
    traits = simulated.draw_traits(random)
    responses = simulated.play(TASK.settings, list(map(TASK.reveal, steps)), traits, random)
    planned = finisher(SETTINGS, "near", 5).trials["response_rad"].drop_nans().to_list()
    assert planned == [each.response_rad for each in responses if each.response_rad is not None]


def test_simulated_people_respond_to_the_design():
    def mean(measure, **changes):
        settings = PlantSettings(**changes)
        people = outcomes((finisher(settings, "far", seed) for seed in range(80)), settings)
        return people[measure].mean()

    transfers = [mean("transfer", far_shift_deg=shift) for shift in (5, 60, 180)]
    assert transfers == sorted(transfers, reverse=True)
    assert mean("interference", far_shift_deg=60) > mean("interference") + 0.1
    assert mean("at_chance", blocks_a=2) > mean("at_chance") + 0.2
