"""The tables that exports and `yoked analyse` write, each defined once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl
from pydantic import BaseModel

from yoked.datasets.columns import (
    Assignment,
    Circumstances,
    Participation,
    Progress,
    TwinState,
    Verdict,
    schema_of,
)
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Person, Scalar
from yoked.tasks.twins import Twin


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    models: tuple[type[BaseModel], ...]
    """Their fields, one model after another, are the columns."""
    parts: Iterable[pl.DataFrame]
    """Perhaps read only as they are asked for, and only once."""

    @classmethod
    def of_rows(
        cls,
        name: str,
        description: str,
        models: tuple[type[BaseModel], ...],
        rows: Iterable[Mapping[str, Any]],
    ) -> "Table":
        return cls(name, description, models, [pl.DataFrame(list(rows), schema=schema_of(*models))])

    @property
    def schema(self) -> pl.Schema:
        return schema_of(*self.models)

    def batches(self) -> Iterator[pl.DataFrame]:
        """With exactly the table's columns. There is always at least one, for the header."""
        names, empty = self.schema.names(), True
        for part in self.parts:
            empty = False
            yield part[names]
        if empty:
            yield self.schema.to_frame()

    def frame(self) -> pl.DataFrame:
        return pl.concat(self.batches())


class SessionResult(NamedTuple):
    """One session's facts, with all that was derived from it."""

    facts: Participation
    person: Person
    trials: int
    points: int

    @property
    def verdict(self) -> Verdict:
        return Verdict(
            included=self.person.exclusion is None,
            exclusion_reason=self.person.exclusion,
            flags=" ".join(flag.name for flag in self.person.flags) or None,
            trials=self.trials,
            points=self.points,
        )


def participants_table(task: AnyTask, results: Sequence[SessionResult]) -> Table:
    return Table.of_rows(
        "participants",
        "One row for each session, with its measures.",
        (Progress, Verdict, task.measures_model, Circumstances),
        (
            {**result.person.summary.measures, **vars(result.verdict), **vars(result.facts)}
            for result in results
        ),
    )


def twins_table(task: AnyTask, twins: Sequence[Twin], results: Sequence[SessionResult]) -> Table:
    return Table.of_rows(
        "twins",
        "One row for each twin that was trained on a session's trials, with its measures.",
        (Assignment, TwinState, task.twin_measures_model),
        _twin_rows([twin for twin in twins if not twin.fitted], results),
    )


def fits_table(task: AnyTask, twins: Sequence[Twin], results: Sequence[SessionResult]) -> Table:
    return Table.of_rows(
        "fits",
        "One row for each twin that was fitted to a person's own answers.",
        (Assignment, TwinState, task.fit_model),
        _twin_rows([twin for twin in twins if twin.fitted], results),
    )


def _twin_rows(
    twins: Sequence[Twin], results: Sequence[SessionResult]
) -> Iterator[dict[str, Scalar]]:
    for result in results:
        person = {name: getattr(result.facts, name) for name in Assignment.model_fields}
        for twin in twins:
            if (record := result.person.twins.get(twin.key)) and not record.error:
                yield {
                    **record.summary.measures,
                    **person,
                    "twin": twin.name,
                    "protocol": twin.protocol,
                    "trials_seen": record.trials_seen,
                    "diverged": record.diverged,
                }


def extra_tables(task: AnyTask, people: Sequence[Person]) -> list[Table]:
    return [
        Table(name, " ".join((extra.model.__doc__ or "").split()), (extra.model,), [extra.rows])
        for name, extra in task.extra_tables(people).items()
    ]
