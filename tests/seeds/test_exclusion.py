"""Who is excluded, how often a guesser is not, and how the results report it."""

from math import comb

import polars as pl
import pytest
from scipy.stats import binomtest

from tests.support.seeds import answer, play, seeds_task
from yoked.reports.sample import sample_panel
from yoked.tasks.records import Person, Summary
from yoked.tasks.seeds.exclusion import exclusion, guesser_pass_rate

ONLINE = seeds_task()


def verdict(task, conceptual, spatial, *, otherwise_missed=False):
    """For someone with this many right with each seed, and all of navigation."""
    left = {"conceptual": conceptual, "spatial": spatial}

    def respond(index, step):
        if step.phase == "navigation":
            return answer(step)
        left[step.domain] -= 1
        right = left[step.domain] >= 0
        return {} if otherwise_missed and not right else answer(step, right=right)

    return task.exclusion(play(task, respond))


def test_online_it_takes_224_of_400_however_they_fall_between_the_seeds():
    assert [verdict(ONLINE, *right) for right in [(112, 112), (24, 200)]] == [None] * 2
    assert [verdict(ONLINE, *right) for right in [(112, 111), (23, 200)]] == ["at_chance"] * 2
    assert guesser_pass_rate(ONLINE.settings) == pytest.approx(
        sum(comb(400, right) for right in range(224, 401)) / 2**400
    )
    assert "fewer than 224 of the 400" in ONLINE.methods()


def test_a_guesser_who_stops_answering_when_ahead_does_not_pass():
    assert verdict(ONLINE, 10, 10, otherwise_missed=True) == "at_chance"
    assert verdict(ONLINE, 112, 112, otherwise_missed=True) is None


def test_at_most_one_guesser_in_a_hundred_passes_at_any_length():
    designs = [{"phase_trials_limit": limit} for limit in range(2, 290, 2)] + [
        {
            "training_repetitions": training,
            "test_repetitions": test,
            "second_test_repetitions": test,
        }
        for training in range(2, 33, 2)
        for test in range(0, 17, 2)
    ]
    assert max(guesser_pass_rate(seeds_task(**design).settings) for design in designs) <= 0.01


@pytest.mark.parametrize("limit", [2, 4, 10, 30])
def test_the_rule_is_scipys_exact_test_and_the_stated_rate_is_its_size(limit):
    task = seeds_task(phase_trials_limit=limit, navigation_trials=0)
    trials, passing = play(task).trials, 0
    for right in range(len(trials) + 1):
        scored = trials.with_columns(accuracy=(pl.col("trial_index") < right).cast(pl.Float64))
        passes = exclusion(task.settings, scored) is None
        assert passes == (binomtest(right, len(trials), alternative="greater").pvalue <= 0.01)
        passing += passes * comb(len(trials), right)
    assert guesser_pass_rate(task.settings) == pytest.approx(passing / 2 ** len(trials))


@pytest.mark.parametrize(
    ("design", "needed", "rate"),
    [
        ({"preset": "paper"}, 332, 0.0035),
        ({"chance_threshold": 0.56}, 112, 0.101),
        ({"preset": "paper", "chance_threshold": 0.5}, 296, 0.766),
    ],
)
def test_the_papers_rule_or_a_studys_own_threshold_needs_one_seed(design, needed, rate):
    task = seeds_task(**design)
    assert verdict(task, 0, needed) is None
    assert verdict(task, needed - 1, needed - 1) == "at_chance"
    assert guesser_pass_rate(task.settings) == pytest.approx(rate, rel=0.01)


def test_a_threshold_of_0_excludes_nobody():
    task = seeds_task(chance_threshold=0)
    assert (verdict(task, 0, 0), guesser_pass_rate(task.settings)) == (None, 1)
    assert "Nobody was excluded" in task.methods()


@pytest.mark.parametrize(("applied", "word"), [(True, "Excluded"), (False, "Would be excluded")])
def test_results_give_the_share_of_each_groups_finishers_that_is_excluded(applied, word):
    members = [
        Person(participant=f"p{number}", condition=group, summary=Summary({}), **state)
        for number, (group, state) in enumerate(
            [
                *[("same", {})] * 3,
                ("same", {"exclusion": "at_chance"}),
                ("same", {"obstacle": "withdrawn"}),
                *[("different", {})] * 2,
            ]
        )
    ]
    tables = sample_panel(ONLINE, [], members, exclusions=applied).tables
    table = next(each for each in tables if each.name == "exclusions-by-group")
    assert table.header[2] == word
    assert table.rows == [["Same", 4, 1, "25%"], ["Different", 2, 0, "0%"]]
