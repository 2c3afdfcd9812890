"""The rows of `fits`: which a study needs, and how they are written and read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from sqlalchemy import Connection, func
from sqlalchemy.dialects.postgresql import insert

from yoked.analysis.fits import TRIAL_ROWS, ModelFit
from yoked.analysis.subjects import compared_models, fit_digest, is_ours
from yoked.db.tables.derived import fits
from yoked.sessions.store import lock_living
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json
from yoked.tasks.twins import Twin

Stage = Literal["fit", "recovery", "live"]
OURS = ""

_STORED_TYPE = np.dtype("<f4")
_new = insert(fits).values(made_at=func.clock_timestamp())


class Bundle(NamedTuple):
    """Models whose fits share a row. Each of a lab's has its own, so that it fails alone."""

    models: Sequence[str]
    digest: str


def bundles(task: AnyTask, twins: Sequence[Twin]) -> dict[str, Bundle]:
    parted: dict[str, list[str]] = {}
    for model in compared_models(task, twins):
        parted.setdefault(OURS if is_ours(model) else model, []).append(model)
    return {name: Bundle(models, fit_digest(task, models)) for name, models in parted.items()}


def write_rows(connection: Connection, rows: Sequence[Json]) -> None:
    """All must have the same columns. Those of an erased session are dropped."""
    kept = set(lock_living(connection, {row["session_id"] for row in rows})) if rows else set()
    # In one order for everyone, so that they cannot deadlock.
    ordered = sorted(rows, key=lambda row: (row["session_id"], row["stage"], row["model"]))
    if ordered := [row for row in ordered if row["session_id"] in kept]:
        changed = {name: _new.excluded[name] for name in (*ordered[0], "made_at")}
        connection.execute(
            _new.on_conflict_do_update(index_elements=fits.primary_key, set_=changed), ordered
        )


def request(session_id: int, stage: Stage, model: str) -> Json:
    """A row that asks the worker for a new result."""
    return {"session_id": session_id, "stage": stage, "model": model, "wanted": True, "digest": ""}


def packed(found: Mapping[str, ModelFit]) -> Json:
    arrays = [each.trials for each in found.values() if each.trials is not None]
    result = {model: vars(replace(each, trials=None)) for model, each in found.items()}
    return {"result": result, "trials": np.array(arrays, _STORED_TYPE).tobytes()}


def unpacked(result: Mapping[str, Any], trials: bytes | None = None) -> dict[str, ModelFit]:
    found = {model: ModelFit(**fields) for model, fields in result.items()}
    if trials:
        scored = [model for model, each in found.items() if each.answered]
        arrays = np.frombuffer(trials, _STORED_TYPE).reshape(len(scored), TRIAL_ROWS, -1)
        found |= {m: replace(found[m], trials=own) for m, own in zip(scored, arrays, strict=True)}
    return found
