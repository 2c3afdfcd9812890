"""A sweep's two tables: one row a twin, and the means."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import Field, create_model

from yoked.datasets.factor_columns import with_factors
from yoked.datasets.table import FileTable
from yoked.stats.samples import mean_with_margin
from yoked.sweeps.outcome import Outcome
from yoked.tasks.columns import Schema, decimal_columns

TableName = Literal["means", "twins"]


class Grouping(Schema):
    kind: str = Field(description="Whether the sessions are real or simulated.")
    condition: str = Field(description="The sessions' condition.")
    protocol: str = Field(description="What the twins were taught from.")


class SweptTwin(Schema):
    participant: str = Field(description="The person whose trials the twin was trained on.")
    diverged: bool = Field(description="Its weights grew without bound, so it has no measures.")


class Mean(Schema):
    measure: str = Field(description="The measure, named as in the table of twins.")
    n: int = Field(description="Twins that have the measure. Those that diverged do not.")
    diverged: int = Field(description="Twins that diverged.")
    mean: float | None = Field(description="The twins' mean.")
    margin: float | None = Field(description="Half of its 95% interval.")
    people_n: int = Field(description="People who have the measure.")
    people_mean: float | None = Field(description="The people's mean.")
    people_margin: float | None = Field(description="Half of its 95% interval.")


def sweep_tables(outcome: Outcome) -> dict[TableName, FileTable]:
    grid = outcome.sweep.grid
    fields: Any = {
        name: (type(levels[0]), Field(description=grid.about[name][1]))
        for name, levels in grid.levels.items()
    }
    settings = create_model("Settings", __base__=Schema, **fields)
    measures = decimal_columns("Measures", {name: outcome.about(name) for name in outcome.measures})
    tables: dict[TableName, FileTable] = {
        "means": FileTable(
            "means",
            "One row for each point of the grid, condition and measure.",
            (Grouping, settings, Mean),
            _means(outcome),
        ),
        "twins": FileTable(
            "twins",
            "One row for each twin that the sweep trained.",
            (SweptTwin, Grouping, settings, measures),
            _twins(outcome),
        ),
    }
    tasks = {1: outcome.sweep.version.task}
    return {name: with_factors(table, tasks) for name, table in tables.items()}


def _points(outcome: Outcome) -> pl.DataFrame:
    sweep = outcome.sweep
    return pl.DataFrame(sweep.grid.points).with_columns(
        kind=pl.lit("simulated" if sweep.simulated else "real"),
        protocol=pl.lit(sweep.grid.twin.protocol),
    )


def _twins(outcome: Outcome) -> Iterator[pl.DataFrame]:
    points = _points(outcome)
    for row, participant in enumerate(outcome.participants):
        measures = pl.DataFrame(outcome.twins[row], schema=outcome.measures, orient="row")
        yield (
            points.hstack(measures.fill_nan(None))
            .with_columns(
                participant=pl.lit(participant),
                condition=pl.lit(outcome.conditions[row]),
                diverged=outcome.diverged[row],
            )
            .filter(outcome.trained[row])
        )


def _means(outcome: Outcome) -> Iterator[pl.DataFrame]:
    points = _points(outcome)
    for condition, group in outcome.groups.items():
        for column, measure in enumerate(outcome.measures):
            mean, margin, n = mean_with_margin(outcome.twins[group, :, column].astype(np.float64))
            of_people, people_margin, people = mean_with_margin(outcome.people[group, column])
            if not (n.any() or people):
                continue
            yield points.with_columns(
                condition=pl.lit(condition),
                measure=pl.lit(measure),
                n=n,
                diverged=outcome.diverged[group].sum(axis=0),
                mean=np.where(n > 0, mean, np.nan),
                margin=np.where(n > 1, margin, np.nan),
                people_n=int(people),
                people_mean=float(of_people if people else np.nan),
                people_margin=float(people_margin if people > 1 else np.nan),
            ).fill_nan(None)
