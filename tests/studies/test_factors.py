"""Factors, from a study file through balance and results to an export and back."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pingouin
import pytest

from tests.support.datasets import export, load, table
from tests.support.samples import simulated_dataset
from tests.support.studies import Person, catch_up, make_study, query
from tests.support.sweeps import start, work_off
from yoked import api
from yoked.analysis.forecast import Planner
from yoked.analysis.panels import _default_results
from yoked.analysis.sample_sizes import Aim, needs
from yoked.errors import FieldError, YokedError
from yoked.recruitment.checklist import run_checklist
from yoked.stats.anova import effect_weights, factorial_anova
from yoked.stats.power import AssumedEffect, Group, power
from yoked.studies.store import edit_study
from yoked.studies.validation import bind_task, parse_spec
from yoked.studies.versions import targets_of
from yoked.sweeps.outcome import read_outcome
from yoked.sweeps.tables import sweep_tables
from yoked.tasks import records
from yoked.tasks.cohorts import Cohorts
from yoked.tasks.factors import arms_of

SHORT = {
    "plants_per_task": 3,
    "blocks_a": 4,
    "blocks_b": 2,
    "blocks_retest": 2,
    "chance_alpha": 0.999,
}
LENGTH = {"length": {"none": {"blocks_b": 2, "max_points": 7}, "long": {"blocks_b": 3}}}
MIXED = {"order": {"paper": {}, "mixed": {"phases": [{"name": "all", "sets": ["a", "b"]}]}}}


def spec(factors=LENGTH, **fields):
    return parse_spec({"slug": "s", "title": "S", "task": "plants", "factors": factors, **fields})


@cache
def dataset():
    return simulated_dataset(26, settings=SHORT, factors=LENGTH)


@cache
def analysis():
    return api.analyse(dataset(), exclusions=False)


def test_cells_cross_conditions_with_every_factor_whatever_their_order_in_the_file():
    noise = {"noise": {"low": {"feedback_noise_deg": 1}, "high": {"feedback_noise_deg": 20}}}
    one, other = (bind_task(spec(each)) for each in (LENGTH | noise, noise | LENGTH))
    assert one.conditions() == other.conditions()
    assert (len(one.conditions()), one.conditions()[1]) == (12, "same/none/high")
    settings = arms_of(one)["long/high"].settings
    assert (settings.blocks_b, settings.feedback_noise_deg, settings.max_points) == (3, 20, 10)


def test_a_conditions_target_is_for_each_of_its_cells_unless_one_has_its_own():
    own = spec(targets={"near": 4, "near/long": 6, "far/none": 1})
    assert targets_of(own, bind_task(own)) == {"near/none": 4, "near/long": 6, "far/none": 1}


@pytest.mark.parametrize(
    ("factors", "path", "words"),
    [
        ({"f": {"a": {}}}, "factors.f", "two levels"),
        ({"f": {"a": {}, "b": {"block_b": 2}}}, "factors.f.b.block_b", ""),
        ({"f": {"a": {}, "b": {"blocks_b": 0}}}, "factors.f.b.blocks_b", ""),
        ({"f": {"a": {}, "b": {"conditions": ["near"]}}}, "factors", "cannot change"),
        ({"f": {"a": {}, "b": {"phases": {"x": {"cued": True}}}}}, "factors", "called x"),
        (LENGTH | {"f": {"a": {}, "b": {"blocks_b": 5}}}, "factors.f", "length also sets blocks_b"),
        ({"condition": {"a": {}, "b": {}}}, "factors.condition", "own conditions"),
    ],
)
def test_a_wrong_factor_is_refused_at_its_place(factors, path, words):
    with pytest.raises(FieldError) as refusal:
        spec(factors)
    assert words in refusal.value.problems[path]


def test_changing_a_level_makes_a_new_design_and_reordering_does_not(engine):
    study = make_study(engine, factors=LENGTH)
    designs = [study.version.design]
    for levels in (dict(reversed(LENGTH["length"].items())), LENGTH["length"] | {"long": {}}):
        changed = study.version.spec.model_copy(update={"factors": {"length": levels}})
        with engine.begin() as connection:
            study = edit_study(connection, study=study, spec=changed)
        designs.append(study.version.design)
    assert designs[0] == designs[1] != designs[2]


def test_people_fill_the_cells_and_get_their_own_arms_instructions(engine, client):
    study = make_study(engine, factors=LENGTH, targets={"near": 2, "far/long": 1})
    idler = Person(client, study)
    idler.consent()
    people = [Person(client, study, seed=n) for n in range(6)]
    for person in people[:5]:
        person.consent()
        told = person.post("runs").json()["script"]["briefing"]["max_points"]
        session = person.start().session(engine)
        assert told == {"none": 7, "long": 10}[session.arm]
        assert len(person.state["steps"]) == {"none": 36, "long": 42}[session.arm]
    cells = Counter(person.session(engine).cell for person in people[:5])
    assert cells == {"near/none": 2, "near/long": 2, "far/long": 1}
    assert people[5].start().state["exit"]["outcome"] == "study_full"


def test_a_study_with_factors_is_shown_swept_exported_and_read_back(
    engine, client, signed_in, tmp_path
):
    study = make_study(engine, settings=SHORT, factors=LENGTH, targets={"near": 2, "far": 2})
    people = [Person(client, study, seed=n).complete(question_aids="none") for n in range(8)]
    catch_up(engine)
    researcher, session = signed_in(), people[0].session(engine)
    listed = researcher.get("/admin/studies/study", params={"condition": session.cell}).text
    assert sum(each.session(engine).participant in listed for each in people) == 2
    for page in (f"sessions/{session.id}", "try", "settings", "twins", "data", "recruitment"):
        assert researcher.get(f"/admin/studies/study/{page}").status_code == 200
    preview = {"condition": "far/long", "phase": "retest"}
    researcher.post("/admin/studies/study/previews", data=preview, follow_redirects=False)
    previews = "SELECT condition, arm, trials_stored FROM sessions WHERE kind = 'preview'"
    assert query(engine, previews) == [("far", "long", 42)]

    sweep = start(engine, study, twin="live", learning_rate=[0.1, 0.2])
    work_off(engine)
    swept = sweep_tables(read_outcome(engine, sweep.id))["twins"].frame()
    first = export(engine, tmp_path / "first")
    participants, twins = table(first, "participants"), table(first, "twins")
    assert Counter(participants["condition", "length", "trials"].rows()) == {
        (condition, *own): 2
        for condition in ("near", "far")
        for own in (("none", 54), ("long", 60))
    }
    keys = ["participant", "condition", "length"]
    both = swept.filter(learning_rate=0.1).join(twins.filter(twin="live"), keys)
    assert len(both) == participants["included"].sum() > 4
    assert both["transfer"].to_list() == pytest.approx(both["transfer_right"].to_list(), abs=1e-4)

    load(engine, "again", first)
    second = export(engine, tmp_path / "second", slug="again")
    for name in ("participants", "twins", "trials"):
        assert table(second, name).equals(table(first, name))
    participants.with_columns(length=None).write_csv(first / "participants.csv")
    with pytest.raises(YokedError, match=r"is in no cell of version 1\. Check condition, length"):
        api.load(first)


def test_main_effects_and_interactions_are_those_of_pingouin():
    people, tests = (analysis().tables[name] for name in ("participants", "tests"))
    frame = people.select("condition", "length", "transfer").to_dict(as_series=False)
    theirs = pingouin.anova(
        pingouin.utils.pd.DataFrame(frame), "transfer", ["condition", "length"], ss_type=3
    )
    for source, row in theirs.set_index("Source").iterrows():
        if source not in ("Residual", "Intercept"):
            name = f"transfer_anova_{source.replace(' * ', '_by_')}"
            ours = tests.filter(learner="human", name=name).row(0, named=True)
            assert (ours["statistic"], ours["effect_size"]) == pytest.approx((row["F"], row["np2"]))
            assert (ours["df_numerator"], ours["df"]) == (row["DF"], 20)


def test_a_level_without_the_measure_is_left_out_of_its_test_and_named():
    tests = (
        analysis()
        .tables["tests"]
        .filter(learner="rich/as_seen", name="principal_angle_deg_anova_length")
    )
    assert tests["n"].item() == 26
    lazy = (
        analysis().tables["tests"].filter(learner="lazy/as_seen", name="interference_anova_length")
    )
    assert lazy["title"].item().endswith("interference, length (without same)")
    assert lazy["n"].item() == 16


def test_each_arm_also_gets_the_tasks_own_results_under_names_of_its_own():
    panels = analysis().panels
    names = [figure.name for panel in panels for figure in panel.figures]
    assert len(names) == len(set(names))
    assert {"transfer--none", "transfer--long"} <= set(names)
    tests = analysis().tables["tests"]
    assert not tests.select("learner", "name").is_duplicated().any()
    assert tests.filter(learner="human", name="transfer_anova/none")["n"].item() == 13
    assert tests["published"].null_count() == len(tests)


def test_arms_with_other_measures_share_one_table_and_one_comparison():
    mixed = simulated_dataset(
        4, settings={"conditions": ["far"], "plants_per_task": 3}, factors=MIXED
    )
    people = api.analyse(mixed).tables["participants"]
    assert people["transfer"].is_null().to_list() == [False, True] * 2
    assert people["all_winter_accuracy"].is_null().to_list() == [True, False] * 2
    compared = api.compare(mixed, ["delta"], recovery=0, exclusions=False)
    assert set(compared.tables["comparison"]["condition", "order"].rows()) == {
        ("far", "paper"),
        ("far", "mixed"),
    }
    assert compared.report()


def test_a_factor_with_the_name_of_a_column_does_not_replace_it():
    own = simulated_dataset(2, settings=SHORT, factors={"status": LENGTH["length"]})
    people = api.analyse(own).tables["participants"]
    assert people["status", "factor_status"].rows() == [("finished", "none"), ("finished", "long")]


def test_the_power_of_an_interaction_is_the_share_of_simulated_samples_that_show_it():
    crossing = [(a, b) for a in "xyz" for b in "uv"]
    means, sizes = [0, 0, 0.2, 0.2, 0, 0.9], [20, 30, 20, 25, 20, 20]
    groups = [
        Group(condition="".join(levels), mean=mean, sd=1, levels=levels)
        for levels, mean in zip(crossing, means, strict=True)
    ]
    effect = AssumedEffect(name="", title="", groups=groups, contrast=None, factors=(0, 1))
    expected = power(
        effect, {g.condition: n for g, n in zip(groups, sizes, strict=True)}, alpha=0.05
    )
    random, weights = np.random.default_rng(0), effect_weights(crossing, (0, 1))
    samples = (
        [random.normal(m, 1, n) for m, n in zip(means, sizes, strict=True)] for _ in range(600)
    )
    found = np.mean([factorial_anova(sample, weights).p < 0.05 for sample in samples])
    assert 0.3 < expected < 0.8
    assert found == pytest.approx(expected, abs=0.06)


def test_a_plan_sizes_each_effect_on_the_cells_that_are_run(monkeypatch):
    monkeypatch.setattr("yoked.tasks.factors._MOST_PLANNED_PEOPLE", 25)
    monkeypatch.setattr("yoked.analysis.forecast._PEOPLE_PER_LEVEL", 3)
    own = spec(settings=SHORT, targets={"near": 30, "far": 30})
    planner = Planner(task := bind_task(own), task.twins({})[:1])
    forecast = planner.forecast([step() for step in planner.steps()])
    found = {each.name: each for each in needs(forecast, targets=targets_of(own, task), aim=Aim())}
    assert {
        f"transfer_anova_{e}" for e in ("condition", "length", "condition_by_length")
    } <= found.keys()
    assert [row[0] for row in forecast.predicted_means[0].rows][:4:2] == [
        "Simulated people, Same/none",
        "Simulated people, Same/long",
    ]


def test_a_level_can_name_a_phase_of_the_papers_design():
    factors = {"delay": {"none": {}, "night": {"phases": {"retest": {"wait_hours": [12, 36]}}}}}
    arms = arms_of(bind_task(spec(factors, settings={"blocks_b": 3})))
    assert [phase.wait_hours for phase in arms["night"].phases()][:3] == [None, None, (12, 36)]
    assert arms["night"].phase_ends() == arms["none"].phase_ends()


def test_a_condition_with_an_empty_cell_is_left_out_of_the_test_and_named():
    whole = dataset()
    kept = [each for each in whole.sessions if each.data.cell != "same/long"]
    tests = api.analyse(replace(whole, sessions=kept), exclusions=False).tables["tests"]
    [title] = tests.filter(learner="human", name="transfer_anova_condition_by_length")["title"]
    assert title.endswith("(without same)")


def test_arms_with_the_same_settings_get_a_warning():
    for blocks, warned in ((10, True), (9, False)):
        factors = {"length": {"usual": {}, "other": {"blocks_b": blocks}}}
        checks = run_checklist(spec(factors), public_url="https://x")
        assert any(check.name == "like_arms" for check in checks) == warned


NOISE = {"noise": {"low": {"feedback_noise_deg": 1}, "high": {"feedback_noise_deg": 20}}}


def scoring(transfer):
    return records.Summary({"transfer": transfer})


def effects_panel(task, run, size=lambda _cell: 3):
    """On made-up scores, with only these cells recruited for."""
    people = [
        records.Person(participant=f"{cell}{n}", condition=cell, summary=scoring(n * n + len(cell)))
        for cell in run
        for n in range(size(cell))
    ]
    _, panel = _default_results(Cohorts(task, [], people, run), [], set())
    reasons = {row[0]: row[1] for t in panel.tables if t.name == "unmade-tests" for row in t.rows}
    return panel, reasons


def test_an_arm_that_is_not_run_is_given_as_the_reason_for_each_absent_effect():
    task = bind_task(spec(LENGTH | NOISE, settings={"conditions": ["far"]}))
    run = [cell for cell in task.conditions() if cell != "far/long/high"]
    panel, reasons = effects_panel(task, run)
    assert (len(panel.comparisons), panel.waiting_for) == (0, "")
    why = "It needs every combination of the levels, and the study does not run far/long/high."
    effects = ("length", "noise", "length × noise")
    assert reasons == {f"People: transfer, {effect}": why for effect in effects}
    words = task.tests_in_words(run)
    assert ("not run: far/long/high" in words, "analysis of variance" in words) == (True, False)


@pytest.mark.parametrize(
    ("size", "why"),
    [(0, "nobody has this measure in near/long, far/long"), (1, "has one in near/long, far/long")],
)
def test_too_few_with_the_measure_are_given_as_the_reason(size, why):
    task = bind_task(spec(settings={"conditions": ["near", "far"]}))
    assert not effects_panel(task, task.conditions())[1]
    _, reasons = effects_panel(task, task.conditions(), lambda cell: size if "long" in cell else 3)
    assert why in reasons["People: transfer, length"]


def test_the_methods_describe_the_factorial_tests_and_not_those_of_each_arm():
    words = analysis()._methods().note
    assert words.count("analysis of variance") == words.count("multiple comparisons") == 1
    assert "one-way" not in words
    assert words.count("Feedback showed the true location") == 1
