"""Settings, stimulus sets and the balance of schedules."""

from collections import Counter, defaultdict
from itertools import groupby, pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.support.seeds import seeds_task
from yoked.tasks.seeds import stimuli
from yoked.tasks.seeds.settings import SeedsSettings

DEFAULT = seeds_task()
OWN_SET = [[20, 20], [81, 20], [80, 85], [21, 85]]
conditions = st.sampled_from(["same", "different"])
seeds = st.integers(0, 2**63 - 1)
designs = st.fixed_dictionaries(
    {
        "regime": st.sampled_from(["interleaved", "blocked"]),
        "training_repetitions": st.sampled_from([2, 4, 8, 20]),
        "test_repetitions": st.sampled_from([0, 2, 8]),
        "second_test_repetitions": st.sampled_from([0, 2]),
        "navigation_trials": st.sampled_from([0, 4, 12]),
        "block_trials": st.integers(2, 300),
        "stimuli": st.sampled_from(
            [{}, dict.fromkeys(("conceptual_training", "spatial_training", "test"), OWN_SET)]
        ),
    }
)
quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)


def relevant(step):
    return (step.water, step.sun) if step.domain == "conceptual" else (step.x, step.y)


def irrelevant(step):
    return (step.x, step.y) if step.domain == "conceptual" else (step.water, step.sun)


def equation_1(point, wd):
    u = np.array(point) - 50.5
    log_odds = u @ (2.4 * np.array([[-0.71, wd], [wd, -0.71]])) @ u + 500
    return "grow" if log_odds > 0 else "die"


def wd_of(condition, domain):
    return -0.71 if condition == "different" and domain == "spatial" else 0.71


def lengths(task):
    return {phase.name: phase.trials for phase in task.phases()}


def test_the_band_is_the_papers_equation_at_every_point():
    for point in product(range(1, 101), repeat=2):
        assert stimuli.outcome_of(point, "rising", 17) == equation_1(point, 0.71)
        assert stimuli.outcome_of(point, "falling", 17) == equation_1(point, -0.71)


def test_presets_give_the_lengths_and_explicit_values_override_them():
    assert lengths(DEFAULT) == {"training": 288, "test_1": 112, "navigation": 8}
    paper = {"training": 288, "test_1": 448, "navigation": 32, "test_2": 448}
    assert lengths(seeds_task(preset="paper")) == paper
    own = seeds_task(preset="paper", navigation_trials=0, second_test_repetitions=2)
    assert lengths(own) == {"training": 288, "test_1": 448, "test_2": 112}


def test_changing_the_preset_of_saved_settings_changes_the_lengths():
    saved = DEFAULT.settings.model_dump(mode="json")
    assert SeedsSettings.model_validate(saved) == DEFAULT.settings
    assert lengths(seeds_task(**saved | {"preset": "paper"}))["test_2"] == 448


def test_setting_one_thing_about_a_twin_keeps_its_other_defaults():
    live = DEFAULT.twins({"live": {"width": 20}})[0].settings
    assert (live["width"], live["passes"], live["learning_rate"]) == (20, 1, 0.01)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            {"stimuli": {"test": [*OWN_SET, [50, 50]]}},
            "stimuli.test is unbalanced: 3 grow and 2 die",
        ),
        ({"stimuli": {"test": [[10, 10], [10, 60]]}}, "0 grow and 2 die under .*different group"),
        ({"stimuli": {"test": OWN_SET * 2}}, r"lists \[20, 20\] 2 times"),
        ({"stimuli": {"spatial_training": OWN_SET}}, "has 18 configurations but .* has 4"),
        ({"stimuli": {"test": [[0, 1], [5, 60]]}}, "greater than or equal to 1"),
        ({"band_half_width": 30}, "conceptual_training is unbalanced"),
        ({"training_repetitions": 3}, "multiple of 2"),
    ],
)
def test_an_unbalanced_design_is_refused_with_the_reason(mistake, message):
    with pytest.raises(ValidationError, match=message):
        seeds_task(**mistake)


@quick
@given(designs, conditions, seeds)
def test_every_configuration_meets_irrelevant_grow_and_die_equally(design, condition, seed):
    task = seeds_task(**design)
    repetitions = {
        "training": design["training_repetitions"],
        "test_1": design["test_repetitions"],
        "test_2": design["second_test_repetitions"],
    }
    partners, uses = defaultdict(list), Counter()
    for step in task.draw_schedule(condition, seed):
        if step.phase != "navigation":
            other = "spatial" if step.domain == "conceptual" else "conceptual"
            theirs = equation_1(irrelevant(step), wd_of(condition, other))
            assert step.outcome == equation_1(relevant(step), wd_of(condition, step.domain))
            assert step.congruent == (theirs == step.outcome)
            partners[step.phase, step.domain, relevant(step)].append(theirs)
            uses[step.phase, other, irrelevant(step)] += 1
    assert set(uses) == set(partners)
    for key, outcomes in partners.items():
        assert outcomes.count("grow") == outcomes.count("die") == repetitions[key[0]] / 2
        assert uses[key] == repetitions[key[0]]


@quick
@given(designs, st.none() | st.sampled_from([2, 6, 50]), conditions, seeds)
def test_a_schedule_fits_its_phases_and_blocks(design, limit, condition, seed):
    task = seeds_task(**design, phase_trials_limit=limit)
    steps = task.draw_schedule(condition, seed)
    assert [s.phase for s in steps] == [p.name for p in task.phases() for _ in range(p.trials)]
    seen = Counter((step.phase, step.domain) for step in steps)
    assert all(seen[p.name, "spatial"] == p.trials / 2 for p in task.phases())
    for number, (block, members) in enumerate(groupby(steps, lambda step: step.block), start=1):
        members = list(members)
        assert block == number
        assert len(members) <= design["block_trials"]
        assert len({step.phase for step in members}) == 1
        changes = [a.domain != b.domain for a, b in pairwise(members)]
        if (members[0].phase, task.settings.regime) == ("training", "blocked"):
            changes = [None] * len(changes)
        assert [step.switched for step in members] == [None, *changes]


@quick
@given(conditions, seeds)
def test_each_round_holds_every_configuration_once_with_a_new_partner(condition, seed):
    steps = DEFAULT.draw_schedule(condition, seed)
    assert steps == DEFAULT.draw_schedule(condition, seed)
    for start, size in [*((36 * k, 36) for k in range(8)), (288, 56), (344, 56)]:
        assert len({(s.domain, relevant(s)) for s in steps[start : start + size]}) == size
    assert len({(s.domain, relevant(s), irrelevant(s)) for s in steps[:288]}) == 288
    for domain in stimuli.DOMAINS:
        novelty = Counter(s.novelty for s in steps[288:344] if s.domain == domain)
        assert novelty == {"old": 12, "other_domain": 8, "unseen": 8}
    assert set(Counter((s.domain, s.outcome) for s in steps[400:]).values()) == {2}


def test_a_pairing_is_as_likely_in_any_round():
    first_rounds = [DEFAULT.draw_schedule("same", seed)[:36] for seed in range(30)]
    assert np.mean([[s.congruent for s in steps] for steps in first_rounds]) == pytest.approx(
        0.5, abs=0.05
    )


def test_four_seeds_cross_key_sides_with_the_order_of_blocked_training():
    task, cells = seeds_task(regime="blocked"), set()
    for seed in range(100, 104):
        steps = task.draw_schedule("different", seed)
        assert len({step.grow_side for step in steps}) == 1
        assert [len(list(run)) for _, run in groupby(steps[:288], lambda s: s.domain)] == [144, 144]
        assert {step.domain for step in steps[288:344]} == set(stimuli.DOMAINS)
        cells.add((steps[0].grow_side, steps[0].domain))
    assert len(cells) == 4


def test_a_preview_has_a_few_trials_of_every_phase():
    preview = seeds_task(preset="paper").shortened()
    assert lengths(preview) == {"training": 4, "test_1": 4, "navigation": 4, "test_2": 4}
