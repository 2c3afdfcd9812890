"""The paper's six model matrices, and the twins' matrices that are held against them.

A matrix covers the training configurations, conceptual ones first. It is kept as a list of pairs.
"""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Literal

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from yoked.tasks.columns import Schema, table_schema
from yoked.tasks.protocol import ExtraTable
from yoked.tasks.records import Person, Summary
from yoked.tasks.seeds.settings import StimulusSets
from yoked.tasks.seeds.stimuli import CONDITIONS, DOMAINS, axis_position, band_of

Array = NDArray[np.float64]
Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]
Scope = Literal["conceptual", "spatial", "across"]

MODELS = {"stimulus": "Stimulus-bound", "relevant": "Task-relevant"}
SCOPES = {"conceptual": "Within conceptual", "spatial": "Within spatial", "across": "Across seeds"}


@cache
def scope_pairs(count: int) -> dict[str, Pairs]:
    """The rows and columns of each scope's cells, with `count` configurations for each seed."""
    rows, columns = np.triu_indices(count, k=1)
    conceptual, spatial = np.divmod(np.arange(count * count), count)
    return {
        "conceptual": (rows, columns),
        "spatial": (rows + count, columns + count),
        "across": (conceptual, spatial + count),
    }


def configurations(sets: StimulusSets) -> NDArray[np.int64]:
    return np.array(sets.conceptual_training + sets.spatial_training)


def axis_positions(sets: StimulusSets, condition: str) -> NDArray[np.int64]:
    return np.array(
        [
            axis_position(*point, band_of(condition, domain))
            for domain in DOMAINS
            for point in sets.training(domain)
        ]
    )


@lru_cache(maxsize=64)
def model_distances(sets: StimulusSets, condition: str) -> dict[str, Array]:
    """For each scope, a row of distances for each of `MODELS`."""
    points, positions = configurations(sets), axis_positions(sets, condition)
    return {
        scope: np.stack(
            [
                np.sqrt(np.square(points[a] - points[b]).sum(axis=1)),
                abs(positions[a] - positions[b]),
            ]
        )
        for scope, (a, b) in scope_pairs(len(sets.conceptual_training)).items()
    }


def probes(sets: StimulusSets) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Each configuration with all of the other seed's as its irrelevant features, and its seed."""
    grid = np.array(
        [
            [weather + place for place in sets.spatial_training]
            for weather in sets.conceptual_training
        ]
    )
    features = np.concatenate([grid, grid.swapaxes(0, 1)])
    spatial = np.arange(len(features)) >= len(grid)
    return features, np.broadcast_to(spatial[:, None], features.shape[:2])


def pack(distances: Array) -> str:
    """Half precision as text, since a study's results read every twin's summary."""
    return b64encode(distances.astype("<f2").tobytes()).decode()


def unpack(packed: str) -> NDArray[np.float16]:
    return np.frombuffer(b64decode(packed), "<f2")


def mean_matrix(sets: StimulusSets, condition: str, twins: Sequence[Summary]) -> Array:
    """The twins' mean distances after training, each seed's sorted along its own axis."""
    count = len(sets.conceptual_training)
    matrix = np.zeros((2 * count, 2 * count))
    for scope, (a, b) in scope_pairs(count).items():
        packed = [twin.detail["dissimilarities"][scope] for twin in twins]
        distances = np.array([unpack(text) for text in packed], dtype=np.float64)
        matrix[a, b] = matrix[b, a] = np.ma.masked_invalid(distances).mean(axis=0).filled(np.nan)
    order = np.lexsort((axis_positions(sets, condition), np.arange(2 * count) >= count))
    return matrix[np.ix_(order, order)]


class ModelPair(Schema):
    """The six model matrices of each group: a row for each pair of training configurations."""

    condition: str = Field(description="The group whose rules the distances follow.")
    scope: Scope = Field(description="Within one seed's configurations, or across the two seeds.")
    pair: int = Field(description="The pair's place in its scope, from 0.")
    a_f1: int = Field(description="First configuration: water or x. Across seeds, it is water.")
    a_f2: int = Field(description="First configuration: sun or y. Across seeds, it is sun.")
    b_f1: int = Field(description="Second configuration: water or x. Across seeds, it is x.")
    b_f2: int = Field(description="Second configuration: sun or y. Across seeds, it is y.")
    stimulus_distance: float = Field(description="Stimulus-bound model: distance in two features.")
    relevant_distance: float = Field(
        description="Task-relevant model: distance along each seed's own axis, f1 − f2 or "
        "f1 + f2 − 101."
    )


class TwinMatrix(Schema):
    """Each twin's hidden distances between the training configurations: a row for each scope."""

    participant: str = Field(description="Whose trials the twin was trained on.")
    condition: str = Field(description="The participant's group.")
    twin: str = Field(description="The twin's name.")
    scope: Scope = Field(description="Within one seed's configurations, or across the two seeds.")
    distances: str = Field(
        description="1 − Pearson's r between mean hidden activities after training, good to "
        "three decimals: a JSON list, in the order of `pair` in rsa_models."
    )


def matrix_tables(sets: StimulusSets, people: Sequence[Person]) -> Mapping[str, ExtraTable]:
    points, pairs = configurations(sets).tolist(), scope_pairs(len(sets.conceptual_training))
    models = [
        (condition, scope, pair, *points[a], *points[b], *distances[:, pair].tolist())
        for condition in CONDITIONS
        for scope, distances in model_distances(sets, condition).items()
        for pair, (a, b) in enumerate(zip(*pairs[scope], strict=True))
    ]
    twins = [
        (
            person.participant,
            person.condition,
            key.partition("/")[0],
            scope,
            _as_list(matrices[scope]),
        )
        for person in people
        for key, twin in sorted(person.twins.items())
        if (matrices := twin.summary.detail.get("dissimilarities"))
        for scope in SCOPES
    ]
    return {
        name: ExtraTable(model, pl.DataFrame(rows, schema=table_schema(model), orient="row"))
        for name, model, rows in (
            ("rsa_models", ModelPair, models),
            ("rsa_twins", TwinMatrix, twins),
        )
    }


def _as_list(packed: str) -> str:
    distances = unpack(packed).astype(np.float64).round(4)
    return orjson.dumps(distances, option=orjson.OPT_SERIALIZE_NUMPY).decode()
