"""The library on real people. Run with -s to see the figures in docs/validation.md."""

import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.support.holton import holton_dataset
from yoked import api

pytestmark = pytest.mark.slow


def test_a_learning_model_forecasts_flesch_et_als_people_best():
    if not (folder := os.environ.get("YOKED_FLESCH_DATA")):
        pytest.skip("YOKED_FLESCH_DATA names no folder.")
    result = api.compare(
        api.load(Path(folder, "trials.csv"), map=Path(folder, "map.toml")), recovery=0
    )
    models = result.tables["models"]
    print(f"\n{result.verdict}\n{models.select('model', 'heldout_loglik', 'weight').rows()}")
    assert models["role"][0] == "learner"
    assert models["heldout_loglik"][0] >= 0.306 + 0.04
    assert models.filter(model="regression")["heldout_loglik"][0] >= 0.306


def test_a_learning_model_forecasts_holton_et_als_retest_winters_better_than_any_network():
    result = api.compare(holton_dataset(), recovery=0)
    included = result.tables["comparison"].filter("included")
    winters = result.tables["predictions"].filter(pl.col("trial_index") % 2 == 1)
    own = winters.join(included, ["participant", "model"]).with_columns(
        pl.col("log_p") + np.log(2 * np.pi)
    )
    means = dict(own.group_by("model").agg(pl.mean("log_p")).sort("log_p", descending=True).rows())
    by_condition = own.pivot("condition", index="model", values="log_p", aggregate_function="mean")
    print(result.verdict, means, by_condition.rows(), sep="\n")
    assert next(iter(means)) == "latent_context"
    assert means["latent_context"] > max(0.84, means["linear"] + 0.03)
