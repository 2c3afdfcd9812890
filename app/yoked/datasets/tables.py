"""The tables that exports and `yoked analyse` write, each defined once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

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
from yoked.sessions.life import exclusion_reason
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, Learner, Scalar, Summary, TwinRecord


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


@dataclass(frozen=True, kw_only=True)
class SessionResult:
    """One session with all that was derived from it."""

    facts: Participation
    verdict: Verdict
    measures: Mapping[str, Scalar]
    detail: Json = field(default_factory=dict)
    twins: Sequence[TwinRecord] = ()
    """The tables here do not look at their answers."""

    def learner(self) -> Learner:
        return Learner(
            participant=self.facts.participant,
            condition=self.facts.condition or "",
            summary=Summary(self.measures, self.detail),
            twins={twin.spec.key: twin.summary for twin in self.twins if not twin.diverged},
        )


def verdict_on(
    facts: Participation,
    *,
    design_reason: str | None,
    flags: Iterable[str],
    trials: int,
    points: int,
) -> Verdict:
    reason = exclusion_reason(
        status=facts.status, override_included=facts.override_included, design_reason=design_reason
    )
    return Verdict(
        included=reason is None,
        exclusion_reason=reason,
        flags=" ".join(flags) or None,
        trials=trials,
        points=points,
    )


def participants_table(task: AnyTask, results: Sequence[SessionResult]) -> Table:
    return Table.of_rows(
        "participants",
        "One row for each session, with its measures.",
        (Progress, Verdict, task.measures_model, Circumstances),
        ({**result.measures, **vars(result.verdict), **vars(result.facts)} for result in results),
    )


def twins_table(task: AnyTask, results: Sequence[SessionResult]) -> Table:
    return Table.of_rows(
        "twins",
        "One row for each network that was trained on a session's trials, with its measures.",
        (Assignment, TwinState, task.twin_measures_model),
        _twin_rows(results, fitted=False),
    )


def fits_table(task: AnyTask, results: Sequence[SessionResult]) -> Table:
    return Table.of_rows(
        "fits",
        "One row for each network that was fitted to a person's own answers.",
        (Assignment, TwinState, task.fit_model),
        _twin_rows(results, fitted=True),
    )


def _twin_rows(results: Sequence[SessionResult], *, fitted: bool) -> Iterator[dict[str, Scalar]]:
    for result in results:
        person = {name: getattr(result.facts, name) for name in Assignment.model_fields}
        for twin in result.twins:
            if twin.spec.fitted == fitted:
                yield {
                    **twin.summary.measures,
                    **person,
                    "twin": twin.spec.name,
                    "protocol": twin.spec.protocol,
                    "trials_seen": twin.trials_seen,
                    "diverged": twin.diverged,
                }


def extra_tables(task: AnyTask, learners: Sequence[Learner]) -> list[Table]:
    return [
        Table(name, " ".join((extra.model.__doc__ or "").split()), (extra.model,), [extra.rows])
        for name, extra in task.extra_tables(learners).items()
    ]
