"""The tables that exports and `yoked analyse` write, each defined once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl
from pydantic import BaseModel

from yoked.datasets.columns import (
    Assignment,
    Participation,
    Progress,
    SessionColumns,
    TwinState,
    Verdict,
)
from yoked.datasets.factor_columns import Tasks, with_factors
from yoked.datasets.table import FileTable
from yoked.tasks.factors import arms_of, cells_of
from yoked.tasks.protocol import AnyTask, ExtraTable
from yoked.tasks.records import Person, Scalar, cell_name
from yoked.tasks.twins import Twin


class SessionResult(NamedTuple):
    """One session's facts, with all that was derived from it."""

    facts: Participation
    person: Person
    trials: int
    points: int
    arm: str | None = None

    @property
    def cell(self) -> str | None:
        return self.facts.condition and cell_name(self.facts.condition, self.arm)

    @property
    def verdict(self) -> Verdict:
        return Verdict(
            included=self.person.exclusion is None,
            exclusion_reason=self.person.exclusion,
            flags=" ".join(flag.name for flag in self.person.flags) or None,
            trials=self.trials,
            points=self.points,
        )


def participant_models(tasks: Tasks) -> tuple[type[BaseModel], ...]:
    return Progress, Verdict, *(arm.measures_model for arm in _arms(tasks)), SessionColumns


def participants_table(tasks: Tasks, results: Sequence[SessionResult]) -> FileTable:
    rows = (
        {
            **each.person.summary.measures,
            **vars(each.verdict),
            **vars(each.facts),
            "condition": each.cell,
        }
        for each in results
    )
    about = "One row for each session, with its measures."
    return with_factors(
        FileTable.of_rows("participants", about, participant_models(tasks), rows), tasks
    )


def twins_table(tasks: Tasks, twins: Sequence[Twin], results: Sequence[SessionResult]) -> FileTable:
    table = FileTable.of_rows(
        "twins",
        "One row for each twin that was trained on a session's trials, with its measures.",
        (Assignment, TwinState, *(arm.twin_measures_model for arm in _arms(tasks))),
        _twin_rows([twin for twin in twins if not twin.fitted], results),
    )
    return with_factors(table, tasks)


def fits_table(tasks: Tasks, twins: Sequence[Twin], results: Sequence[SessionResult]) -> FileTable:
    table = FileTable.of_rows(
        "fits",
        "One row for each twin that was fitted to a person's own answers.",
        (Assignment, TwinState, *(arm.fit_model for arm in _arms(tasks))),
        _twin_rows([twin for twin in twins if twin.fitted], results),
    )
    return with_factors(table, tasks)


def _arms(tasks: Tasks) -> list[AnyTask]:
    """The latest version's come first. Designs may differ in their measures, so all are needed."""
    return [
        arm for number in sorted(tasks, reverse=True) for arm in arms_of(tasks[number]).values()
    ]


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
                    "condition": result.cell,
                    "twin": twin.name,
                    "protocol": twin.protocol,
                    "trials_seen": record.trials_seen,
                    "diverged": record.diverged,
                }


def extra_tables(task: AnyTask, people: Sequence[Person]) -> list[FileTable]:
    """With factors, each table has the rows of every arm."""
    found: dict[str, list[ExtraTable]] = defaultdict(list)
    for name, arm in arms_of(task).items():
        cells = {at: cell.condition for at, cell in cells_of(task).items() if cell.arm == name}
        own = [replace(p, condition=cells[p.condition]) for p in people if p.condition in cells]
        for title, extra in arm.extra_tables(own).items():
            found[title].append(_in_arm(extra, name) if name else extra)
    tables = (
        FileTable(
            name,
            " ".join((own[0].model.__doc__ or "").split()),
            (own[0].model,),
            [e.rows for e in own],
        )
        for name, own in found.items()
    )
    return [with_factors(table, {1: task}) for table in tables]


def _in_arm(extra: ExtraTable, arm: str) -> ExtraTable:
    if "condition" not in extra.rows:
        return extra
    return extra._replace(rows=extra.rows.with_columns(pl.col("condition") + f"/{arm}"))
