"""Measures, exclusion, quality flags and simulated participants."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from tests.support.seeds import answer, play, seeds_task
from yoked.analysis.players import play_offline
from yoked.tasks.seeds.columns import SeedMeasures

TASK = seeds_task()


def right_when(rule, task=TASK):
    return play(task, lambda index, step: answer(step, right=rule(index, step)))


def flags(changes=lambda index, step: {}):
    """Those of someone at a keyboard and a 60 Hz screen, right two times in three."""
    random = np.random.default_rng(0)

    def respond(index, step):
        usual = {"input": "keyboard", "rt_ms": random.uniform(500, 2400), "refresh_hz": 60}
        timing = {"seed_intended_ms": 1000, "seed_actual_ms": 1016.7, "dropped_frames": 1}
        changed = changes(index, step) if step.phase != "navigation" else {}
        return answer(step, right=random.random() < 2 / 3) | usual | timing | changed

    return {flag.name: flag.evidence for flag in TASK.quality_flags(play(TASK, respond))}


@cache
def simulated(condition):
    return [play_offline(TASK, condition, seed) for seed in range(70)]


def test_slow_blocked_training_does_not_pass_for_a_switch_cost():
    task = seeds_task(regime="blocked", block_trials=100)

    def slow_in_training(index, step):
        return answer(step) | {"rt_ms": 2000 if step.phase == "training" else 700}

    measures = task.summarise(play(task, slow_in_training)).measures
    assert (measures["switch_rt_ms"], measures["repeat_rt_ms"]) == (700, 700)
    assert measures["training_switch_accuracy"] is None


def test_every_measure_equals_a_plain_query_of_the_trials():
    task = seeds_task(second_test_repetitions=2)
    session = play_offline(task, "different", 3)
    assert len(session.trials) == 520
    assert session.trials["missed"].any()
    phase, index = pl.col("phase"), pl.col("trial_index")
    words = {
        "training": phase == "training",
        "test": phase.str.starts_with("test"),
        "navigation": phase == "navigation",
        "1": phase == "test_1",
        "2": phase == "test_2",
        "conceptual": pl.col("domain") == "conceptual",
        "spatial": pl.col("domain") == "spatial",
        "near": pl.col("boundary_distance").is_in([3.5, 10.5]),
        "far": pl.col("boundary_distance") >= 17.5,
        "congruent": pl.col("congruent"),
        "incongruent": ~pl.col("congruent"),
        "switch": pl.col("switched"),
        "repeat": ~pl.col("switched"),
        "old": pl.col("novelty") == "old",
        "new": pl.col("novelty") != "old",
        "otherdomain": pl.col("novelty") == "other_domain",
        "unseen": pl.col("novelty") == "unseen",
        **{f"q{k + 1}": index // 72 == k for k in range(4)},
    }
    expected = {"missed_share": session.trials.filter(~words["navigation"])["missed"].mean()}
    for name in SeedMeasures.model_fields.keys() - {"missed_share"}:
        *parts, kind = name.replace("other_domain", "otherdomain").removesuffix("_ms").split("_")
        trials = session.trials.filter(
            *(words[part] for part in parts), words["navigation"] == ("navigation" in parts)
        )
        expected[name] = (
            trials["accuracy"].mean() if kind == "accuracy" else trials["rt_ms"].median()
        )
    assert task.summarise(session).measures == pytest.approx(expected)


def test_measures_wait_for_their_phase():
    session = play(TASK)
    assert set(TASK.summarise(session.first(0)).measures.values()) == {None}
    trained = TASK.summarise(session.first(288)).measures
    assert (trained["training_accuracy"], trained["test_accuracy"]) == (1, None)


def test_curves_follow_each_seed_and_distances_tell_inside_from_outside():
    session = right_when(lambda index, step: index >= 144 and step.domain == "spatial")
    assert TASK.summarise(session).detail["curves"] == {
        "conceptual": [0] * 8,
        "spatial": [0] * 4 + [1] * 4,
    }
    always_grow = right_when(lambda index, step: step.outcome == "grow")
    by_distance = TASK.summarise(always_grow).detail["distances"]["test"]
    assert by_distance["at"][:3] == [-17.5, -10.5, -3.5]
    assert by_distance["accuracy"] == [float(at < 0) for at in by_distance["at"]]


def test_an_attentive_person_at_a_keyboard_raises_no_flag():
    assert flags() == {}
    assert flags(lambda index, step: {"refresh_hz": 240}) == {}
    assert flags(lambda index, step: {"tab_hidden": True, "seed_actual_ms": 9000}) == {}
    assert TASK.quality_flags(play(TASK).first(0)) == []


@pytest.mark.parametrize(
    ("changes", "name", "evidence"),
    [
        (
            lambda i, step: {"seed_actual_ms": 1050} if i % 10 == 0 else {},
            "poor_frame_timing",
            "40 of 400",
        ),
        (lambda i, step: {"refresh_hz": 30}, "low_refresh_rate", "30 frames"),
        (
            lambda i, step: {"choice": None, "rt_ms": None} if i % 4 == 0 else {},
            "many_misses",
            "100 of 400",
        ),
        (lambda i, step: {"rt_ms": 4000} if i < 20 else {}, "late_answers", "20 answers"),
        (
            lambda i, step: {"choice": "die"},
            "mechanical_responses",
            "400 answers in a row were the same",
        ),
        (
            lambda i, step: {"choice": ("grow", "die")[i % 2]} if i > 350 else {},
            "mechanical_responses",
            "pattern of 2",
        ),
        (lambda i, step: answer(step), "knew_answers", "36 of the first 36"),
    ],
)
def test_a_doubt_is_flagged_with_its_evidence(changes, name, evidence):
    raised = flags(changes)
    assert list(raised) == [name]
    assert evidence in raised[name]


def test_planting_every_seed_where_it_starts_is_flagged():
    def respond(index, step):
        start = (step.x, step.y) if step.domain == "spatial" else (step.water, step.sun)
        return {"end_f1": start[0], "end_f2": start[1]} if step.phase == "navigation" else {}

    assert "idle_navigation" in [flag.name for flag in TASK.quality_flags(play(TASK, respond))]


@pytest.mark.parametrize(("condition", "published"), [("same", 0.604), ("different", 0.666)])
def test_simulated_participants_score_about_as_the_papers_did(condition, published):
    finished = [session for session in simulated(condition) if len(session.trials) == 408]
    kept = [TASK.summarise(one).measures for one in finished if not TASK.exclusion(one)]
    training = [measures["training_accuracy"] for measures in kept]
    assert len(kept) < len(finished) < len(simulated(condition))
    assert np.mean(training) == pytest.approx(published, abs=0.025)
    assert np.std(training, ddof=1) == pytest.approx(0.078, abs=0.025)
    assert np.mean([m["test_new_accuracy"] for m in kept]) == pytest.approx(0.66, abs=0.05)
    assert 0 < np.mean([measures["missed_share"] for measures in kept]) < 0.05


def test_simulated_participants_are_seldom_flagged():
    assert sum(bool(TASK.quality_flags(session)) for session in simulated("different")) <= 3
