"""`yoked compare` and `api.compare`."""

import numpy as np
import polars as pl
import pytest
import tomli_w
from scipy import stats

from tests.comparison.people import MAP, contrary, knower, learner, loaded, table_of
from tests.tables import made_up
from tests.twins.lab import mean_that
from yoked import api
from yoked.errors import YokedError
from yoked.reports.models import offline
from yoked.resources import STATIC_DIR

EXAMPLES = STATIC_DIR.parent / "examples" / "models"


def scores(result):
    return result.tables["comparison"].pivot("model", index="participant", values="heldout_loglik")


def test_the_true_model_wins_and_its_leak_is_found_again(tmp_path):
    leaks = np.linspace(0, 0.9, 24)
    dataset = loaded(tmp_path, table_of([learner(leak) for leak in leaks]))
    result = api.compare(dataset, ["mlp", "delta"], recovery=10)
    assert result.verdict.startswith("The model delta forecasts 24 people's held-out answers best")
    first = result.tables["models"].row(0, named=True)
    assert (first["model"], first["role"]) == ("delta", "learner")
    fitted = result.tables["parameters"].filter(model="delta", parameter="leak")["value"]
    assert stats.spearmanr(leaks, fitted).statistic > 0.6
    assert result.standings.chance_of_telling("delta", "mlp") > 0.9
    own = scores(result)
    paired = stats.ttest_rel(own["mlp"], own["delta"]).confidence_interval()
    row = result.tables["models"].filter(model="mlp").select("behind_best_low", "behind_best_high")
    assert row.row(0) == pytest.approx(paired)
    recovery = result.tables["recovery"]
    assert recovery.group_by("true_model").agg(pl.sum("share"))["share"].to_list() == pytest.approx(
        [1] * 5
    )
    assert recovery.filter(true_model="right_answer", best_model="right_answer")["share"][0] > 0.5


@pytest.mark.parametrize(("player", "winner"), [(knower, "right_answer"), (contrary, "regression")])
def test_it_says_when_a_baseline_wins(tmp_path, player, winner):
    dataset = loaded(tmp_path, table_of([player() for _ in range(12)]))
    result = api.compare(dataset, ["mlp"], recovery=0)
    verdict = result.verdict
    assert verdict.startswith(f"A baseline wins: {winner} forecasts")
    assert "ahead of the best learning model, mlp" in verdict
    assert {winner, "mlp"} <= {term.name for term in result.panels[0].terms}
    assert verdict.endswith(f"whether this design can tell {winner} from mlp.")


def test_rescorla_wagner_people_on_a_bandit_are_best_explained_by_delta(tmp_path):
    random, rows = np.random.default_rng(0), []
    for person in range(12):
        worth, chances = np.full(2, 0.5), random.uniform(0.2, 0.8, 2)
        for trial in range(201):
            arm = int(random.random() < 1 / (1 + np.exp(-8 * (worth[1] - worth[0]))))
            pay = int(random.random() < chances[arm])
            rows.append((person, ["ADHD", "control"][person % 2], trial, "ab"[arm], pay))
            worth[arm] += 0.3 * (pay - worth[arm])
            chances = np.clip(chances + random.normal(0, 0.05, 2), 0.1, 0.9)
    table = pl.DataFrame(rows, ["who", "group", "trial", "choice", "pay"], orient="row")
    unused = dict.fromkeys(["phase", "inputs", "context", "correct", "feedback", "held_out"])
    result = api.compare(
        loaded(tmp_path, table, **unused, reward="pay"), ["delta", "linear", "mlp"], recovery=0
    )
    assert result.standings.models[0] == "delta"
    assert "right_answer" not in result.standings.models
    rates = result.tables["parameters"].filter(model="delta", parameter="learning_rate")["value"]
    assert rates.mean() == pytest.approx(0.3, abs=0.08)
    assert result.panels[0].tables[1].header == ["Model", "ADHD", "control"]
    assert "simulations learnt from the person's choices" in result.panels[-1].note


def test_two_models_that_are_one_on_a_design_cannot_be_told_apart(tmp_path):
    table = table_of([learner() for _ in range(6)])
    standings = api.compare(
        loaded(tmp_path, table, context=None), ["mlp", "gated"], recovery=4
    ).standings
    assert standings.chance_of_telling("mlp", "gated") < 0.9


def test_results_repeat_exactly_whatever_the_workers_the_company_and_the_other_models(
    tmp_path, monkeypatch
):
    table = table_of([learner(0.2) for _ in range(4)], 40, 20)
    monkeypatch.setattr(offline, "_FEWEST_FOR_PROCESSES", 1)
    one, three = (api.compare(loaded(tmp_path, table), recovery=1, workers=n) for n in (1, 2))
    assert all(one.tables[name].equals(three.tables[name]) for name in one.tables)
    weight = one.tables["models"]["weight"][0]
    alone = api.compare(
        loaded(tmp_path, table.filter(who="p2")), ["ewc"], weight=weight, recovery=0
    )
    own, among = (
        r.tables["predictions"].filter(participant="p2", model="ewc") for r in (alone, one)
    )
    assert own.height == 20
    assert own.equals(among)
    assert "one person's" in alone.verdict


def test_flipping_the_tables_held_out_choices_changes_no_prediction(tmp_path):
    table = table_of([learner() for _ in range(3)], 40, 20)
    other = pl.col("choice").replace({"take": "leave", "leave": "take"})
    flipped = table.with_columns(choice=pl.when("told").then("choice").otherwise(other))
    one, two = (api.compare(loaded(tmp_path, each), recovery=0) for each in (table, flipped))
    both = one.tables["predictions"].join(
        two.tables["predictions"], ["participant", "model", "trial_index"]
    )
    assert both.height == 3 * 11 * 20
    assert (both["log_p"].exp() + both["log_p_right"].exp()).to_numpy() == pytest.approx(
        1, abs=1e-4
    )


def test_ragged_sessions_are_scored_on_their_own_held_out_trials(tmp_path):
    result = api.compare(made_up.read(tmp_path, made_up.choices()), ["delta"], recovery=2)
    own = (
        result.tables["predictions"]
        .filter(model="delta")
        .group_by("participant")
        .agg("trial_index")
    )
    trials = dict(own.rows())
    assert (trials["s3"], trials["s4"]) == ([4, 5, 16, 17, 18], [0, 2])
    assert "1 of 6 people are left out" in result.report()


def test_without_phases_the_last_third_is_held_out(tmp_path):
    dataset = loaded(tmp_path, table_of([learner()] * 2, 20, 10), phase=None, held_out=None)
    result = api.compare(dataset, ["delta"], recovery=0)
    assert set(result.tables["predictions"]["trial_index"]) == set(range(20, 30))
    assert "the last third" in result.panels[-1].note


@pytest.mark.slow
def test_the_command_takes_a_labs_files_and_reports_one_that_fails(tmp_path, yoked):
    table_of([learner() for _ in range(2)], 24, 12).write_csv(tmp_path / "t.csv")
    (tmp_path / "map.toml").write_text(tomli_w.dumps(MAP))
    (tmp_path / "mean.py").write_text(mean_that("self.mean *= np.nan"))
    models = f"delta, {EXAMPLES / 'kalman.py'},{tmp_path / 'mean.py'}"
    options = ["--map", tmp_path / "map.toml", "--models", models, "--recovery", 2, "--workers", 1]
    done = yoked("compare", tmp_path / "t.csv", "--out", tmp_path / "out", *options, check=False)
    assert done.returncode == 1
    assert "The model mean failed" in done.stderr
    assert "NaN or infinity" in done.stderr
    found, predictions = (
        pl.read_csv(tmp_path / "out" / f"{n}.csv") for n in ("comparison", "predictions")
    )
    assert dict(found.select("model", "role").rows()) == {
        **dict.fromkeys(["delta", "kalman"], "learner"),
        **dict.fromkeys(["guessing", "right_answer", "regression"], "baseline"),
    }
    means = predictions.group_by("participant", "model").agg(pl.mean("log_p") + np.log(2))
    both = found.join(means, ["participant", "model"])
    assert both["heldout_loglik"].to_list() == pytest.approx(both["log_p"].to_list(), abs=1e-5)
    assert (
        done.stdout.splitlines()[0].replace("'", "&#39;")
        in (tmp_path / "out/report.html").read_text()
    )


@pytest.mark.slow
def test_a_torch_module_is_fitted(tmp_path):
    dataset = loaded(tmp_path, table_of([learner() for _ in range(3)]))
    one, two = (
        api.compare(dataset, [EXAMPLES / "tanh_net.py"], recovery=0, workers=n) for n in (1, 2)
    )
    assert scores(one)["tanh_net"].mean() > 0.02
    assert one.tables["predictions"].equals(two.tables["predictions"])


@pytest.mark.parametrize(
    ("options", "words"),
    [({"models": ["detla"]}, "No model is called 'detla'"), ({"weight": 0.3}, "one of: 0.1")],
)
def test_a_wrong_option_is_refused_before_any_work(tmp_path, options, words):
    with pytest.raises(YokedError, match=words):
        api.compare(loaded(tmp_path, table_of([learner()], 4, 2)), **options)
