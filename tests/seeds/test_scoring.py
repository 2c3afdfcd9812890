"""What the browser is told, and how its responses are scored."""

import json

import pytest
from pydantic import ValidationError
from scipy.stats import binom

from tests.support.seeds import answer, seeds_task
from yoked.tasks.seeds.columns import MAX_PATH_POINTS, SeedResponse

TASK = seeds_task(preset="paper", points_per_correct=3)
STEPS = TASK.draw_schedule("different", 5)


def first(phase, **fields):
    return next(s for s in STEPS if s.phase == phase and fields.items() <= vars(s).items())


def score(step, **fields):
    return TASK.score(step, SeedResponse(trial_index=0, **fields))


def test_only_training_reveals_an_answer_and_nothing_reveals_the_rule():
    visible = {"phase", "block", "domain", "water", "sun", "x", "y", "grow_side"}
    extra = {"training": {"answer"}, "navigation": {"goal"}}
    for step in STEPS:
        assert set(TASK.reveal(step)) == visible | extra.get(step.phase, set())
    assert not {"band_half_width", "stimuli", "chance_threshold"} & set(TASK.briefing())


def test_the_opacity_check_spans_the_levels_of_our_sets():
    levels = [5, 18, 31, 44, 57, 70, 83, 96]
    assert TASK.briefing()["opacity_neighbours"] == [levels[k : k + 2] for k in range(7)]
    assert seeds_task(opacity_check_gap=99).briefing()["opacity_neighbours"] == [[1, 100]]


@pytest.mark.parametrize("phase", ["training", "test_1", "test_2"])
def test_a_miss_counts_as_wrong(phase):
    step = first(phase)
    trials = [score(step, **answer(step)), score(step, **answer(step, right=False)), score(step)]
    outcomes = [(trial.accuracy, trial.points, trial.missed) for trial in trials]
    assert outcomes == [(1, 3, False), (0, 0, False), (0, 0, True)]


@pytest.mark.parametrize(
    ("domain", "inside", "outside"),
    [("conceptual", (20, 37), (20, 38)), ("spatial", (20, 98), (20, 99))],
)
def test_navigation_is_scored_by_the_seeds_own_rule_up_to_its_edge(domain, inside, outside):
    for goal, expected in (("grow", [1, 0]), ("die", [0, 1])):
        step = first("navigation", domain=domain, outcome=goal)
        assert [score(step, end_f1=a, end_f2=b).accuracy for a, b in (inside, outside)] == expected


def test_a_response_of_the_wrong_kind_is_refused():
    with pytest.raises(ValueError, match="navigation trial takes end_f1"):
        score(first("navigation"), choice="grow")
    with pytest.raises(ValueError, match="Only a navigation trial"):
        score(first("training"), choice="grow", end_f1=3)


def test_the_longest_path_is_kept_whole():
    path = json.dumps([[999_999_999, 100, 100]] * MAX_PATH_POINTS, separators=(",", ":"))
    assert score(first("navigation"), end_f1=100, end_f2=100, path=path).path == path


@pytest.mark.parametrize(
    "path",
    [
        "",
        "[]",
        "=1+1",
        "[[0,0,5]]",
        "[[0,5,101]]",
        "[[0,5.5,5]]",
        "[[01,5,5]]",
        "[[0,5,5]]\n",
        pytest.param(f"[{'[0,5,5],' * MAX_PATH_POINTS}[0,5,5]]", id="too long"),
    ],
)
def test_a_malformed_path_is_refused(path):
    with pytest.raises(ValidationError):
        SeedResponse(trial_index=0, path=path)


def test_the_opacity_check_stops_a_guesser_and_forgives_lapses():
    briefing = seeds_task().briefing()
    pairs, allowed = briefing["opacity_check_pairs"], briefing["opacity_check_mistakes"]
    assert binom.cdf(allowed, pairs, 0.5) < 0.01
    assert binom.cdf(allowed, pairs, 0.05) > 0.965
