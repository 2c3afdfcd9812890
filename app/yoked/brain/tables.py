"""The tables of an analysis of recordings."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from yoked.brain.findings import BrainFindings, ClusterRow
from yoked.brain.people import Coverage
from yoked.brain.sensors import Sensors
from yoked.datasets.table import FileTable
from yoked.tasks.columns import Schema


class WhichMap(Schema):
    participant: str = Field(description="As in the export.")
    phase: str = Field(description="The part of the session whose epochs were averaged.")
    model: str = Field(description="One of the task's models, or `twin_NAME` for the person's own.")
    scope: str = Field(description="Which pairs of configurations were correlated.")


class WhichCeiling(Schema):
    condition: str = Field(description="The group.")
    phase: str = Field(description="The part of the session whose epochs were averaged.")
    scope: str = Field(description="Which pairs of configurations were correlated.")


class Point(Schema):
    channel: str = Field(description="The centre of the searchlight.")
    time_s: float = Field(description="Seconds from the epochs' onset.")


class Correlation(Schema):
    rho: float | None = Field(
        description="Spearman's correlation, which is partial if the model's name ends in "
        "`_partial`. Empty if fewer than three good channels are near."
    )


class Bounds(Schema):
    lower: float | None = Field(description="People's mean correlation with the others' mean.")
    upper: float | None = Field(description="The same with the mean of the whole group.")


class Mark(Schema):
    simulated: bool = Field(description="The sessions or the recordings are simulated.")


def small_tables(found: BrainFindings) -> list[FileTable]:
    clusters = (row for rows in found.cluster_rows.values() for row in rows)
    return [
        FileTable.of_rows(
            name, about, (model, Mark), (vars(row) | {"simulated": found.simulated} for row in rows)
        )
        for name, about, model, rows in (
            ("clusters", "Every cluster of every test.", ClusterRow, clusters),
            ("recordings", "What each person's phases rest on.", Coverage, found.coverage),
        )
    ]


def large_tables(found: BrainFindings) -> list[FileTable]:
    maps = {key: rho[None] for key, rho in found.maps.rho.items()}
    return [
        FileTable(
            name,
            about,
            (which, Point, values, Mark),
            _points(found.sensors, arrays, which, values, simulated=found.simulated),
        )
        for name, about, which, values, arrays in (
            ("maps", "Each person's correlations.", WhichMap, Correlation, maps),
            ("noise_ceiling", "Each group's noise ceiling.", WhichCeiling, Bounds, found.ceilings),
        )
    ]


def _points(
    sensors: Sensors,
    arrays: Mapping[Any, NDArray[np.float32]],
    which: type[Schema],
    values: type[Schema],
    *,
    simulated: bool,
) -> Iterator[pl.DataFrame]:
    """A frame for each array, which is shaped (values, sites, times)."""
    channels, times = pl.DataFrame({"channel": sensors.names}), {"time_s": sensors.times}
    grid = channels.join(pl.DataFrame(times), how="cross", maintain_order="left_right").rechunk()
    for key, array in arrays.items():
        yield grid.with_columns(
            *(pl.lit(name).alias(at) for at, name in zip(which.model_fields, key, strict=True)),
            *(
                pl.Series(name, own[sensors.site_of].ravel(), nan_to_null=True)
                for name, own in zip(values.model_fields, array, strict=True)
            ),
            simulated=simulated,
        )
