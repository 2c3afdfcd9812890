"""The paper's six model matrices, and the twins' matrices that are held against them.

A matrix covers the configurations of training or those of the tests, conceptual ones first. It is
kept as a list of pairs.
"""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import Literal

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from yoked.tasks.columns import Schema, table_schema
from yoked.tasks.geometry import Distances, Geometry, Pairs
from yoked.tasks.protocol import ExtraTable
from yoked.tasks.records import Person, Summary
from yoked.tasks.seeds.settings import SeedsSettings, StimulusSets
from yoked.tasks.seeds.stimuli import (
    CONDITIONS,
    DOMAINS,
    FEATURES,
    Configuration,
    Domain,
    axis_position,
    band_of,
)

Array = NDArray[np.float64]
Part = Literal["training", "test"]
Scope = Literal["conceptual", "spatial", "across"]

MODELS = {"stimulus": "Stimulus-bound", "relevant": "Task-relevant"}
SCOPES = {"conceptual": "Within conceptual", "spatial": "Within spatial", "across": "Across seeds"}
DETAILS = {"training": "dissimilarities", "test": "test_dissimilarities"}
"""Where a twin's summary holds each part's matrix."""
_METHODS = (
    "The six model matrices held Euclidean distances between configurations, either in their two "
    "relevant features (stimulus-bound) or along the axis that decided each seed's outcome "
    "(task-relevant). Each was built within the conceptual seed, within the spatial seed, and "
    "across the two as if they lay in one space."
)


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


def _items(sets: StimulusSets, part: Part) -> list[tuple[Domain, Configuration]]:
    return [
        (domain, point)
        for domain in DOMAINS
        for point in (sets.training(domain) if part == "training" else sets.test)
    ]


def configurations(sets: StimulusSets, part: Part) -> NDArray[np.int64]:
    return np.array([point for _, point in _items(sets, part)])


def axis_positions(sets: StimulusSets, condition: str, part: Part) -> NDArray[np.int64]:
    return np.array(
        [axis_position(*point, band_of(condition, domain)) for domain, point in _items(sets, part)]
    )


@lru_cache(maxsize=64)
def model_distances(
    sets: StimulusSets, condition: str, part: Part = "training"
) -> dict[str, Array]:
    """For each scope, a row of distances for each of `MODELS`."""
    points, positions = configurations(sets, part), axis_positions(sets, condition, part)
    return {
        scope: np.stack(
            [
                np.sqrt(np.square(points[a] - points[b]).sum(axis=1)),
                abs(positions[a] - positions[b]),
            ]
        )
        for scope, (a, b) in scope_pairs(len(points) // 2).items()
    }


def probes(sets: StimulusSets, part: Part) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Each configuration with all of the other seed's as its irrelevant features, and its seed."""
    weathers, places = (half.tolist() for half in np.split(configurations(sets, part), 2))
    grid = np.array([[weather + place for place in places] for weather in weathers])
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
        packed = [twin.detail[DETAILS["training"]][scope] for twin in twins]
        distances = np.array([unpack(text) for text in packed], dtype=np.float64)
        matrix[a, b] = matrix[b, a] = np.ma.masked_invalid(distances).mean(axis=0).filled(np.nan)
    order = np.lexsort((axis_positions(sets, condition, "training"), np.arange(2 * count) >= count))
    return matrix[np.ix_(order, order)]


def parts_of(settings: SeedsSettings) -> tuple[Part, ...]:
    return ("training", "test") if settings.tested else ("training",)


def geometries(settings: SeedsSettings, condition: str) -> dict[str, Geometry]:
    return {part: _geometry(settings.stimuli, condition, part) for part in parts_of(settings)}


def _geometry(sets: StimulusSets, condition: str, part: Part) -> Geometry:
    items, distances = _items(sets, part), model_distances(sets, condition, part)
    return Geometry(
        configurations=tuple(f"{domain} ({f1}, {f2})" for domain, (f1, f2) in items),
        shown=partial(_shown, sets, part),
        scopes=scope_pairs(len(items) // 2),
        models={
            model: {scope: rows[at] for scope, rows in distances.items()}
            for at, model in enumerate(MODELS)
        },
        of_twin=partial(_of_twin, part),
        titles=MODELS | SCOPES,
        methods=_METHODS,
    )


def _shown(sets: StimulusSets, part: Part, trials: pl.DataFrame) -> NDArray[np.intp]:
    """The two tests count as one part."""
    places = {item: place for place, item in enumerate(_items(sets, part))}
    shown = np.full(len(trials), -1)
    for at, trial in enumerate(trials.iter_rows(named=True)):
        if trial["phase"].startswith(part):
            f1, f2 = FEATURES[trial["domain"]]
            shown[at] = places.get((trial["domain"], (trial[f1], trial[f2])), -1)
    return shown


def _of_twin(part: Part, twin: Summary) -> Distances:
    return {scope: unpack(text) for scope, text in twin.detail.get(DETAILS[part], {}).items()}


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
        "three decimals: a JSON list, in the order of `pair` in the table of model matrices."
    )


class ModelPairOfTest(ModelPair):
    """The six model matrices of each group: a row for each pair of test configurations."""


class TwinMatrixOfTest(TwinMatrix):
    """Each twin's hidden distances between the test configurations: a row for each scope."""


_TABLES: dict[Part, dict[str, type[Schema]]] = {
    "training": {"rsa_models": ModelPair, "rsa_twins": TwinMatrix},
    "test": {"rsa_models_test": ModelPairOfTest, "rsa_twins_test": TwinMatrixOfTest},
}


def matrix_tables(settings: SeedsSettings, people: Sequence[Person]) -> Mapping[str, ExtraTable]:
    tables = {}
    for part in parts_of(settings):
        both = _model_rows(settings.stimuli, part), _twin_rows(people, part)
        for (name, model), rows in zip(_TABLES[part].items(), both, strict=True):
            frame = pl.DataFrame(rows, schema=table_schema(model), orient="row")
            tables[name] = ExtraTable(model, frame)
    return tables


def _model_rows(sets: StimulusSets, part: Part) -> list[tuple[object, ...]]:
    points = configurations(sets, part).tolist()
    pairs = scope_pairs(len(points) // 2)
    return [
        (condition, scope, pair, *points[a], *points[b], *distances[:, pair].tolist())
        for condition in CONDITIONS
        for scope, distances in model_distances(sets, condition, part).items()
        for pair, (a, b) in enumerate(zip(*pairs[scope], strict=True))
    ]


def _twin_rows(people: Sequence[Person], part: Part) -> list[tuple[object, ...]]:
    return [
        (person.participant, person.condition, key.partition("/")[0], scope, _as_list(found[scope]))
        for person in people
        for key, twin in sorted(person.twins.items())
        if (found := _of_twin(part, twin.summary))
        for scope in SCOPES
    ]


def _as_list(distances: NDArray[np.float16]) -> str:
    rounded = distances.astype(np.float64).round(4)
    return orjson.dumps(rounded, option=orjson.OPT_SERIALIZE_NUMPY).decode()
