"""The example that crosses the groups with blocked and mixed training."""

from itertools import groupby
from pathlib import Path

import polars as pl
import pytest

from tests.support.browser_seeds import QUICK, SeedPlayer
from tests.support.dashboard import latest
from tests.support.datasets import table
from tests.support.samples import simulated_dataset
from tests.support.seeds import answer, play
from tests.support.studies import query
from yoked import api
from yoked.studies.files import read_toml, write_toml
from yoked.studies.validation import bind_task
from yoked.tasks.factors import arms_of

SPEC = read_toml((Path(__file__).parents[2] / "examples/seeds-by-regime.toml").read_bytes())
ARMS = arms_of(bind_task(SPEC))

# Of someone who knows the conceptual seed, and always says that the spatial one grows. Half of any
# kind of item grows, so they are right on 1 and 1/2 of the seeds' trials: 3/4 in all.
BY_HAND = {
    "conceptual_accuracy": 1,
    "spatial_accuracy": 1 / 2,
    "training_accuracy": (144 + 72) / 288,
    "training_congruent_accuracy": (72 + 36) / 144,
    "test_accuracy": (56 + 28) / 112,
    "test_old_accuracy": (24 + 12) / 48,
    "test_other_domain_accuracy": (16 + 8) / 32,
    "test_unseen_accuracy": (16 + 8) / 32,
    "test_spatial_new_accuracy": 16 / 32,
    "missed_share": 0,
}


def half_learnt(domain, outcome):
    return outcome if domain == "conceptual" else "grow"


@pytest.mark.parametrize("group", ["same", "different"])
@pytest.mark.parametrize(
    ("arm", "seed", "quarters"),
    [("blocked", 0, [1, 1, 0.5, 0.5]), ("blocked", 2, [0.5, 0.5, 1, 1]), ("mixed", 0, [0.75] * 4)],
)
def test_measures_are_those_worked_by_hand(arm, seed, quarters, group):
    def respond(index, step):
        if step.phase == "navigation":
            return answer(step, right=step.domain == "conceptual")
        rt_ms = 600 if step.domain == "conceptual" else 900
        return {"choice": half_learnt(step.domain, step.outcome), "rt_ms": rt_ms}

    task = ARMS[arm]
    session = play(task, respond, condition=group, seed=seed)
    measures = task.summarise(session).measures
    expected = BY_HAND | {"navigation_accuracy": 4 / 8, "spatial_rt_ms": 900, "training_rt_ms": 750}
    assert {name: measures[name] for name in expected} == expected
    assert [measures[f"training_q{k}_accuracy"] for k in (1, 2, 3, 4)] == quarters
    empty = {name for name in measures if name.startswith("training") and measures[name] is None}
    assert empty == set(task.absent_measures())
    assert len(empty) == {"blocked": 2, "mixed": 0}[arm]
    assert task.exclusion(session) is None


def test_each_arm_has_every_panel_and_only_the_mixed_one_has_published_values():
    sample = simulated_dataset(8, task="seeds", factors=SPEC.factors)
    panels = api.analyse(sample, exclusions=False).panels
    assert not [panel.name for panel in panels if panel.waiting_for]
    names = {
        arm: {p.name.partition("--")[0] for p in panels if p.name.endswith(f"--{arm}")}
        for arm in ARMS
    }
    assert len(names["mixed"]) == 9
    assert names["blocked"] == names["mixed"] | {"design"}
    published = [test.name for panel in panels for test in panel.comparisons if test.published]
    assert {name.partition("/")[2] for name in published} == {"mixed"}


@pytest.mark.slow
def test_both_arms_are_played_in_a_browser_simulated_exported_and_analysed(
    engine, server, new_browser, yoked, tmp_path
):
    file = tmp_path / "study.toml"
    changes = {"settings": QUICK, "consent": "I agree.", "targets": {"different": 1}}
    file.write_text(write_toml(SPEC.model_copy(update=changes)))
    yoked("study", "create", file)
    yoked("study", "open", SPEC.slug)
    for _ in ARMS:
        player = SeedPlayer(new_browser(), server, latest(engine, SPEC.slug))
        player.open().begin().sees("interlude")
        for step in query(engine, "SELECT steps FROM schedules ORDER BY session_id")[-1].steps:
            if player.question()["display"] == "navigation":
                player.go_on()
            else:
                player.predict(half_learnt(step["domain"], step["outcome"]))
        player.fill_questionnaire().reads("all your answers are saved")

    yoked("export", SPEC.slug, "--out", tmp_path / "played")
    people, trials = (table(tmp_path / "played", name) for name in ("participants", "trials"))
    assert sorted(people["regime"]) == ["blocked", "mixed"]
    for person in people.iter_rows(named=True):
        assert {name: person[name] for name in BY_HAND} == BY_HAND
        assert person["included"]
        seeds = trials.filter(participant=person["participant"], phase="training")["domain"]
        assert (len(list(groupby(seeds))) == 2) == (person["regime"] == "blocked")

    file.write_text(write_toml(SPEC.model_copy(update={"slug": "simulated"})))
    yoked("study", "create", file)
    yoked("simulate", "simulated", "--participants", 32, "--url", server)
    yoked("export", "simulated", "--out", tmp_path / "simulated", "--include-simulated")
    yoked("analyse", tmp_path / "simulated", "--out", tmp_path / "analysis")
    exported, analysed = (
        table(tmp_path / folder, "participants").filter("included").sort("participant")
        for folder in ("simulated", "analysis")
    )
    columns = ["participant", "condition", "regime", *BY_HAND]
    assert analysed[columns].equals(exported[columns])
    assert (analysed["condition", "regime"].n_unique(), set(analysed["kind"])) == (4, {"simulated"})
    tests = table(tmp_path / "analysis", "tests").filter(learner="replay/as_seen")
    interaction = tests.filter(pl.col("name") == "training_accuracy_anova_condition_by_regime")
    assert interaction["n"].item() == len(analysed)
    assert "are simulated" in (tmp_path / "analysis/report.html").read_text()
