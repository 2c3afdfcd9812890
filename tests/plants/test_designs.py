"""Designs beyond the paper's. Each expected value is worked out from how its player answers."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.support.plain_loops import two_layer_loop, two_layer_model
from tests.support.plant_players import play
from yoked.analysis.training import Setup, train
from yoked.errors import FieldError
from yoked.models.registry import find_model
from yoked.papers.holton.task import HoltonTask
from yoked.stats.circular import signed
from yoked.studies.files import read_toml
from yoked.studies.validation import bind_task, check_design, parse_spec
from yoked.tasks.factors import arms_of
from yoked.tasks.plants.settings import PlantSettings

EXAMPLES = Path(__file__).parents[2] / "examples"
RETEST = {"name": "retest", "sets": ["a"], "feedback": "summer"}


def example(name, arm="", **changes):
    """Without noise in the feedback, so that the rule which an answer applies is exact."""
    task = arms_of(bind_task(read_toml((EXAMPLES / f"{name}.toml").read_bytes())))[arm]
    return HoltonTask(task.settings.changed(feedback_noise_deg=0, **changes))


def phase(sets, name=None, **more):
    return {"name": name or sets, "sets": list(sets), **more}


def design(*phases, **settings):
    return HoltonTask(PlantSettings(phases=phases, feedback_noise_deg=0, **settings))


def rules(task, condition, seed=1):
    steps = [step for step in task.draw_schedule(condition, seed) if step.season]
    pairs = zip(steps[::2], steps[1::2], strict=True)
    return {s.plant_set: signed(w.location_rad - s.location_rad) for s, w in pairs}


def measured(task, condition, rule_of):
    """For someone who knows every summer, and in winter applies the rule of `rule_of(step)`."""
    turns = rules(task, condition)

    def place(step):
        turned = turns[rule_of(step)] - turns[step.plant_set] if step.season == "winter" else 0
        return step.location_rad + turned

    return task.summarise(play(place, task=task, condition=condition)).measures


@pytest.mark.parametrize(("condition", "shift"), [("sixty", 60), ("ninety", 90), ("wide", 135)])
def test_a_named_shift_sets_rule_b_and_the_cost_of_keeping_to_rule_a(condition, shift):
    task = example("graded-shift")
    turns = rules(task, condition)
    assert abs(signed(turns["b"] - turns["a"])) == pytest.approx(math.radians(shift))

    def rule_of(step):
        if step.phase == "retest":
            return "b" if step.block < 3 else "a"
        return "a" if step.block == 0 else step.plant_set

    found = measured(task, condition, rule_of)
    assert found["transfer"] == pytest.approx(-shift / 180)
    assert found["interference"] == pytest.approx(0.3, abs=1e-4)
    assert found["retest_winter_accuracy"] == pytest.approx(1 - 0.3 * shift / 180)
    assert found["b_winter_accuracy"] == pytest.approx(1 - 0.1 * shift / 180)
    assert (found["learned_b"], found["profile"]) == (True, None)


def test_a_third_set_has_its_own_transfer_and_its_own_share_of_the_retest():
    task = example("third-task")
    turns = rules(task, "near")
    b, c = (math.degrees(signed(turns[name] - turns["a"])) for name in "bc")
    assert (abs(b), c / b) == pytest.approx((30, -3))

    def rule_of(step):
        if step.phase == "retest":
            return "cccccbbaaa"[step.block]
        return {"b": "a", "c": "b"}.get(step.phase, "a") if step.block == 0 else step.plant_set

    found = measured(task, "near", rule_of)
    assert (found["transfer"], found["transfer_c"]) == pytest.approx((-30 / 180, -120 / 180))
    assert (found["interference"], found["interference_c"]) == pytest.approx((0.2, 0.5), abs=1e-4)
    assert (found["profile"], found["onset_recall"]) == (None, None)
    assert task.absent_measures().keys() == {"profile", "onset_recall"}
    assert [each.name for each in task.phases()] == ["a", "b", "c", "retest"]


def test_sets_that_share_a_rule_share_its_weight_and_one_with_rule_a_has_none():
    sets = {"c": {"condition_shifts": 1}, "d": {}}
    task = design(*map(phase, "abcd"), RETEST, sets=sets)
    found = measured(
        task, "far", lambda s: "b" if (s.phase, s.block) == ("retest", 0) else s.plant_set
    )
    assert (found["interference"], found["interference_c"]) == pytest.approx((0.1, 0.1), abs=1e-4)
    assert found["interference_d"] is None
    assert task.absent_measures()["interference_d"] == "Rule D is the same as rule A."


@pytest.mark.parametrize("arm", ["blocked", "interleaved"])
def test_measures_follow_each_trials_set_whatever_the_order(arm):
    task = example("interleaved-plants", arm)

    def rule_of(step):
        confused = (step.phase, step.plant_set) == ("retest", "a") and step.block < 2
        return "b" if confused else step.plant_set

    found = measured(task, "far", rule_of)
    assert found["interference"] == pytest.approx(0.4, abs=1e-4)
    assert found["retest_winter_accuracy_a"] == pytest.approx(0.6)
    assert found["retest_winter_accuracy_b"] == pytest.approx(1)
    assert found["retest_winter_accuracy"] == pytest.approx(0.8)
    assert found["transfer"] == (pytest.approx(0) if arm == "blocked" else None)
    assert ("transfer" in task.absent_measures()) == (arm == "interleaved")
    first = [step.plant_set for step in task.draw_schedule("far", 1)[:24]]
    assert Counter(first) == ({"a": 24} if arm == "blocked" else {"a": 12, "b": 12})


def test_summers_and_the_held_out_plant_are_those_of_a_alone_in_a_mixed_phase():
    task = example("interleaved-plants", "interleaved")

    def place(step):
        late_test = step.feedback_rad is None and step.block >= 5
        miss = (
            1 if step.plant_set == "b" else 0.25 if late_test else 0.1 * (step.season == "summer")
        )
        return step.location_rad + miss * math.pi

    found = task.summarise(play(place, task=task)).measures
    assert (found["summer_accuracy"], found["generalisation"]) == pytest.approx((0.9, 0.75))


def test_a_wait_changes_no_trial_and_no_measure():
    overnight, usual = example("overnight"), example("overnight", phases=[])
    assert [each.wait_hours for each in overnight.phases()] == [None, (12, 36), None, None]
    assert overnight.draw_schedule("near", 3) == usual.draw_schedule("near", 3)
    found = measured(overnight, "near", lambda step: "a" if step.phase == "a" else "b")
    assert (found["interference"], found["profile"]) == (pytest.approx(1), "lumper")


ODD_DESIGNS = {
    "no retest": ([phase("a"), phase("b")], {}),
    "a test without feedback": ([phase("ab", "x"), phase("ab", "y", feedback="none")], {}),
    "b is never taught": ([phase("a"), phase("b", feedback="summer")], {}),
    "b is met blind": ([phase("a"), phase("b", "x", feedback="none"), phase("b"), RETEST], {}),
    "b joins a": ([phase("a"), phase("ab", blocks=1), RETEST], {"held_out_plants": 0}),
    "c after the retest": (
        [*map(phase, "ab"), RETEST, phase("c")],
        {"sets": {"c": {"shift_deg": 9}}},
    ),
    "four mixed": (
        [phase("abcd", blocks=3), phase("abcd", "t", feedback="summer", order="blocked", blocks=2)],
        {"sets": {"c": {"shift_deg": 90}, "d": {"shift_deg": -90}}},
    ),
}


@pytest.mark.parametrize("name", ODD_DESIGNS)
def test_a_measure_is_empty_exactly_where_a_reason_is_given(name):
    phases, settings = ODD_DESIGNS[name]
    task = design(*phases, **settings)
    session, absent = play(task=task), task.absent_measures()
    learners = [task.summarise(session).measures]
    learners += [train(task, twin, session).summary.measures for twin in task.default_twins[:2]]
    for found in learners:
        empty = {name for name, value in found.items() if value is None}
        assert empty - {"profile"} == (absent.keys() & found.keys()) - {"profile"}
    for name, why in absent.items():
        fields = task.measures_model.model_fields | task.twin_measures_model.model_fields
        assert fields[name].description.endswith(why)


def test_feedback_and_cues_follow_the_phases():
    task = design(
        phase("ab", "x", order="blocked", blocks=2, cued=True),
        phase("b", "y", blocks=1, feedback="none"),
        RETEST | {"blocks": 1, "cued": True},
        held_out_plants=0,
    )
    steps = task.draw_schedule("near", 1)
    shown = {(step.phase, step.season) for step in steps if step.feedback_rad is not None}
    assert shown == {("x", "summer"), ("x", "winter"), ("retest", "summer")}
    assert task.briefing()["cues"] == [24, 60]
    assert task.held_out() == ["y", "retest"]


def test_a_network_with_eighteen_inputs_learns_as_the_plain_loop_does():
    task = example("third-task")
    [twin] = [
        t
        for t in task.twins({"lazy": {"passes": 10, "init_scale": 0.5}})
        if t.key == "lazy/as_seen"
    ]
    session, setup = play(task=task), Setup.of(task, find_model("linear"), twin)
    population = setup.start(session, [setup.point], [twin.stream])
    model = two_layer_model(population.weights[0, :, :50].copy(), inputs=18, relu=False)
    lessons, stages, _ = setup.course(session, detailed=False)
    parts = [lessons[stage.rows][:24] for stage in stages]
    ours = [population.teach(part, np.ones((10, 24), bool))[0][0] for part in parts]
    plain = [(10, part.inputs.argmax(axis=1), part.question, part.targets) for part in parts]
    assert np.concatenate(ours) == pytest.approx(two_layer_loop(model, 0.01, plain), abs=1e-4)


@pytest.mark.parametrize("members", [1, pytest.param(9, marks=pytest.mark.slow)])
def test_networks_with_24_interleaved_plants_learn_as_the_plain_loop_does(members):
    sets = {"c": {"shift_deg": -90}, "d": {"shift_deg": 90}}
    mixed = [{"name": "all", "sets": [*"abcd"], "blocks": 1}]
    task = HoltonTask(PlantSettings(sets=sets, phases=mixed))
    twin = next(t for t in task.twins({"lazy": {"init_scale": 0.5}}) if t.key == "lazy/as_seen")
    session, setup = play(task=task), Setup.of(task, find_model("linear"), twin)
    population = setup.start(session, [setup.point] * members, range(members))
    model = two_layer_model(population.weights[-1, :, :50].copy(), inputs=24, relu=False)
    lessons, _, _ = setup.course(session, detailed=False)
    # The second round starts from the weights that the first has turned back.
    ours = [population.teach(lessons, np.ones((10, 48), bool))[0][-1] for _ in range(2)]
    plain = [(10, lessons.inputs.argmax(axis=1), lessons.question, lessons.targets)] * 2
    assert np.concatenate(ours) == pytest.approx(two_layer_loop(model, 0.01, plain), abs=1e-4)


OFFSET = {"shift_deg": 20, "condition_shifts": 1}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"conditions": ["near", "mid"]}, "a shift of your own"),
        ({"conditions": [{"name": "mid"}]}, "shift_deg"),
        ({"conditions": [{"name": "Mid Way", "shift_deg": 9}]}, "small letters"),
        ({"conditions": ["near", {"name": "near", "shift_deg": 9}]}, "twice"),
        ({"phases": [phase("a")]}, "two to four sets"),
        ({"phases": [phase("b"), phase("a")]}, "in the order"),
        ({"phases": [*map(phase, "abc")]}, "Set c has no rule"),
        ({"phases": [phase("a"), phase("b", "a")]}, "same name"),
        ({"phases": [phase("a", feedback="none"), phase("b")]}, "first phase"),
        ({"phases": [phase("a"), phase("b", wait_hours=[36, 12])]}, "least time"),
        ({"phases": [phase("a"), phase("b")], "blocks_a": 5}, "blocks_a has no effect"),
        ({"sets": {"b": {"shift_deg": 90}}}, "all would be alike"),
        ({"near_shift_deg": 170, "far_shift_deg": 30}, "smaller shift than Far"),
        ({"sets": {"b": OFFSET}}, "In Same, rule B would lie 20° from rule A"),
        ({"sets": {"b": {"shift_deg": 20}}, "conditions": ["same"]}, "In Same, rule B"),
        (
            {"sets": {"b": {"shift_deg": 90}, "c": OFFSET}, "phases": [*map(phase, "abc")]},
            "In Same, rule C would lie 20°",
        ),
        ({"sets": {"b": {"condition_shifts": 2}}}, "60° from rule A in Near, and 0° in Far"),
        (
            {"sets": {"b": OFFSET | {"shift_deg": 90}}, "conditions": ["near", "far"]},
            "120° from rule A in Near, and 90° in Far",
        ),
    ],
)
def test_a_design_that_cannot_be_meant_is_refused_with_the_cause(settings, words):
    with pytest.raises(FieldError, match=words):
        check_design(
            parse_spec({"slug": "s", "title": "S", "task": "plants", "settings": settings})
        )


def test_a_stored_design_with_near_beyond_far_is_tested_on_both_sides():
    task = HoltonTask(PlantSettings(near_shift_deg=170, far_shift_deg=30))
    sides = {each.name: each.alternative for each in task.contrasts()}
    assert sides["transfer_near_vs_far"] == sides["interference_near_vs_far"] == "two-sided"
    assert sides["transfer_same_vs_far"] == "greater"


@pytest.mark.parametrize(
    ("conditions", "anova", "t_tests"),
    [(["same"], False, False), (["same", "near", "far"], True, True)],
)
def test_the_methods_name_only_the_tests_that_are_made(conditions, anova, t_tests):
    for settings in (PlantSettings(conditions=conditions), PlantSettings()):
        words = HoltonTask(settings).tests_in_words(conditions)
        assert ("ANOVA" in words, "Student's" in words) == (anova, t_tests)


def test_a_stored_same_that_has_a_shift_is_tested_on_both_sides():
    task = HoltonTask(PlantSettings(sets={"b": OFFSET}))
    sides = {each.name: each.alternative for each in task.contrasts()}
    assert sides["transfer_same_vs_near"] == sides["transfer_same_vs_far"] == "two-sided"
    own = [{"name": "small", "shift_deg": 0}, {"name": "large", "shift_deg": 90}]
    assert not HoltonTask(task.settings.changed(conditions=own)).objections()


def test_a_rule_that_no_condition_shifts_has_no_axis_of_shifts():
    sets = {"b": {"shift_deg": 90, "condition_shifts": 0}}
    fixed = HoltonTask(PlantSettings(sets=sets, conditions=["far"]))
    assert fixed.outlook().axis is None
    assert HoltonTask(PlantSettings()).outlook().axis


def test_shorter_feedback_is_not_the_published_design():
    assert HoltonTask(PlantSettings(feedback_ms=0)).departures() == ["feedback_ms is 0"]
