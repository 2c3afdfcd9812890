"""What a sweep has found so far, as arrays."""

from collections import ChainMap
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Engine, select

from yoked.db.tables.derived import assessments
from yoked.db.tables.sessions import CELL, sessions
from yoked.db.tables.sweeps import sweep_parts
from yoked.sessions.life import WITH_ASSESSMENTS
from yoked.sweeps.store import STILL_COUNTS, SWEPT, Sweep, get_sweep
from yoked.sweeps.work import RESULT_TYPE
from yoked.tasks.factors import arms_of


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The first axis of each array runs over the sessions that it has reached and that count."""

    sweep: Sweep
    participants: NDArray[Any]
    conditions: NDArray[Any]
    people: NDArray[np.float64]
    """A column for each measure; NaN for one that a person lacks."""
    twins: NDArray[np.float32]
    """Shaped (sessions, points, measures); NaN also if the twin diverged, or is not trained."""
    trained: NDArray[np.bool_]
    diverged: NDArray[np.bool_]

    @property
    def measures(self) -> list[str]:
        return list(self.sweep.version.task.headlines())

    def about(self, measure: str) -> str:
        task = self.sweep.version.task
        fields = (arm.twin_measures_model.model_fields for arm in arms_of(task).values())
        field = ChainMap(*fields).get(measure)
        return (field and field.description) or f"{task.headlines()[measure]}."

    @property
    def groups(self) -> dict[str, NDArray[np.bool_]]:
        """The sessions of each condition that has any."""
        masks = {each: self.conditions == each for each in self.sweep.version.task.conditions()}
        return {condition: mask for condition, mask in masks.items() if mask.any()}


def read_outcome(engine: Engine, sweep_id: int) -> Outcome:
    own = (sweep_parts.c.sweep_id == sweep_id, sweep_parts.c.results.is_not(None), STILL_COUNTS)
    parts = select(sweep_parts).select_from(SWEPT).where(*own)
    with engine.connect() as connection:
        connection.execution_options(isolation_level="REPEATABLE READ")
        sweep = get_sweep(connection, sweep_id)
        people = connection.execute(
            select(*sessions.c["id", "participant"], CELL, assessments.c.measures)
            .select_from(WITH_ASSESSMENTS)
            .where(sessions.c.id.in_(select(parts.subquery().c.session_id)))
            .order_by(sessions.c.id)
        ).all()
        task, row_of = sweep.version.task, {person.id: at for at, person in enumerate(people)}
        names = list(task.headlines())
        table = np.full((len(people), sweep.grid.size, 1 + len(names)), np.nan, np.float32)
        for part in connection.execute(parts):
            results = np.frombuffer(part.results, RESULT_TYPE).reshape(part.points, -1)
            table[row_of[part.session_id], part.first_point :][: part.points] = results
    counted = [task.counted(person.measures or {}) for person in people]
    values = np.array([[each.get(name) for name in names] for each in counted], np.float64)
    return Outcome(
        sweep=sweep,
        participants=np.array([person.participant for person in people], object),
        conditions=np.array([person.cell for person in people], object),
        people=values.reshape(len(people), len(names)),
        twins=table[..., 1:],
        trained=~np.isnan(table[..., 0]),
        diverged=table[..., 0] == 1,
    )
