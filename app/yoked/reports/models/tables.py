"""The tables of a comparison."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from yoked.analysis.subjects import ALL_BASELINES
from yoked.datasets.table import FileTable
from yoked.fitting.fit import WEIGHTS
from yoked.reports.models.recovery import confusion
from yoked.reports.models.standings import Lead, Standings
from yoked.tasks.columns import Schema, optional
from yoked.tasks.records import Json


class _Model(Schema):
    model: str = Field(description="Its name, or its file's.")


class _Origin(Schema):
    kind: Literal["real", "simulated"] = Field(description="Whether people or programs answered.")


class _Who(Schema):
    participant: str = Field(description="As in the study's other tables.")


class _Sampled(Schema):
    condition: str = Field(description="The participant's.")
    included: bool = Field(description="Whether they count in the group's results.")


class _Role(Schema):
    role: Literal["learner", "baseline"] = Field(description="A baseline ignores feedback.")
    heldout_loglik: float = Field(description="On held-out trials, in nats a trial over guessing.")


class _Own(Schema):
    heldout_trials: int = Field(description="How many of them the person answered.")
    best: bool = Field(description="Whether no model scored higher for this person.")


class _Group(Schema):
    behind_best: float = Field(description="The mean paired difference from the best model.")
    behind_best_low: float | None = optional("The lower end of its 95% interval.")
    behind_best_high: float | None = optional("The upper end.")
    frequency: float = Field(description="The expected share of people who follow it.")
    protected_exceedance: float = Field(description="The probability that it is the commonest.")
    weight: float = Field(description="What log-likelihoods were multiplied by.")


class _Prediction(Schema):
    trial_index: int = Field(description="The trial's position in the session, from 0.")
    log_p: float = Field(
        description="The log probability of the person's response. For an angle it is a density "
        "per radian, and for a number a density per unit."
    )


class _Parameter(Schema):
    parameter: str = Field(description="The readout's begin with `readout` or a question's name.")
    value: float = Field(description="The posterior mean; geometric for one on a log scale.")


class _Confusion(Schema):
    true_model: str = Field(description="The model that was simulated.")
    best_model: str = Field(description="A model that was fitted to those simulated people.")
    share: float = Field(description="The share of them whom it forecast best.")


def comparison_tables(standings: Standings, *, simulated: bool) -> list[FileTable]:
    kind = {"kind": "simulated" if simulated else "real"}
    scores, parameters = [], []
    for person in standings.scored:
        best = standings.best_for(person.fits)
        for model in standings.models:
            own, who = person.fits[model], vars(person) | kind | _named(model)
            score = {"heldout_loglik": own.scores[standings.weight], "heldout_trials": own.answered}
            scores.append(who | score | {"best": model == best})
            parameters += [
                who | {"parameter": name, "value": values[standings.weight]}
                for name, values in own.parameters.items()
            ]
    confused = (
        {"true_model": true, "best_model": best, "share": share}
        for true, own in confusion(standings).items()
        for best, share in own.items()
    )
    predictions = (part.with_columns(kind=pl.lit(kind["kind"])) for part in _predictions(standings))
    return [
        FileTable.of_rows(
            "comparison",
            "One row for each person and model.",
            (_Who, _Origin, _Sampled, _Model, _Role, _Own),
            scores,
        ),
        FileTable.of_rows(
            "models",
            "One row for each model, over the included people.",
            (_Model, _Origin, _Role, _Group),
            (row | kind for row in _model_rows(standings)),
        ),
        FileTable(
            "predictions",
            "One row for each model and answered held-out trial.",
            (_Who, _Origin, _Model, _Prediction),
            predictions,
        ),
        FileTable.of_rows(
            "parameters",
            "One row for each person, model and fitted parameter.",
            (_Who, _Origin, _Sampled, _Model, _Parameter),
            parameters,
        ),
        FileTable.of_rows(
            "recovery",
            "Which model forecasts simulated people best. It is empty without recovery.",
            (_Confusion,),
            confused,
        ),
    ]


def _named(model: str) -> Json:
    return {"model": model, "role": "baseline" if model in ALL_BASELINES else "learner"}


def _model_rows(standings: Standings) -> Iterator[Json]:
    if not standings.people:
        return
    found = standings.selection
    for at, model in enumerate(standings.models):
        behind: Lead = standings.lead(model, standings.models[0])
        yield _named(model) | {
            "heldout_loglik": standings.scores(model).mean(),
            "behind_best": behind.mean,
            "behind_best_low": behind.mean - behind.margin if behind.n > 1 else None,
            "behind_best_high": behind.mean + behind.margin if behind.n > 1 else None,
            "frequency": found.frequencies[at],
            "protected_exceedance": found.protected_exceedance[at],
            "weight": WEIGHTS[standings.weight],
        }


def _predictions(standings: Standings) -> Iterator[pl.DataFrame]:
    for person in standings.scored:
        parts = []
        for model in standings.models:
            trials = person.fits[model].trials
            assert trials is not None
            index, log_p = trials[[0, 2 + standings.weight]][:, ~np.isnan(trials[2])]
            columns = {
                "trial_index": index.astype(np.int64),
                "log_p": log_p.astype(np.float64).round(6),
            }
            parts.append(
                pl.DataFrame({"participant": person.participant, "model": model} | columns)
            )
        yield pl.concat(parts)
