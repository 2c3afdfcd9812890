"""Reads anybody's table of trials, by a map of its columns."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from yoked.datasets.columns import Participation
from yoked.datasets.dataset import Dataset, RecordedSession, seed_for
from yoked.datasets.files import FoundFiles
from yoked.datasets.mapped_rows import MappedRows
from yoked.datasets.shelf import Shelf
from yoked.datasets.survey import Survey
from yoked.errors import YokedError
from yoked.studies.spec import StudySpec
from yoked.tasks.columns import table_schema
from yoked.tasks.formats import FILE, ROW, SourceTable, as_number, column_key, literal
from yoked.tasks.table.levels import level_key, listed, natural_order
from yoked.tasks.table.map import TableMap
from yoked.tasks.table.settings import (
    EVERYONE,
    WHOLE_SESSION,
    TableSettings,
    input_columns,
    reward_columns,
)
from yoked.tasks.table.task import TableTask

_FILL_OR_SKIP = "Fill it in, or leave such rows out with [skip] in the map."
_TIME = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d"
_LONGEST_MS = 1e12


def read_mapped(source: TableMap, found: FoundFiles, *, title: str) -> Dataset:
    """In two passes, since scales and options are those of the whole table."""
    rows, shelf = MappedRows(source, found), Shelf()
    survey, parts = Survey(source, rows.labels), []
    for table in rows.tables():
        if (table := _typed(table, source)).rows.height:
            survey.add(table)
            parts.append(shelf.put(_in_order(table, source, survey.notes).rows))
    if not parts:
        raise YokedError(
            "There is a header, but no trials. Check the files, and [skip] in the map."
        )
    settings = TableSettings(**survey.settings())
    respelled = [survey.respelled(use) for use in survey.levels.keys() & rows.labels.keys()]
    unmapped = {"condition": pl.lit(EVERYONE), "phase": pl.lit(WHOLE_SESSION)}
    unmapped = {use: name for use, name in unmapped.items() if use not in rows.labels}
    task, shelf, stretches = TableTask(settings), Shelf(), []
    sessions: list[RecordedSession] = []
    while parts:
        table = SourceTable(parts.pop(0).load(), labels=rows.labels)
        table = table.with_columns(*respelled, **unmapped)
        sessions += _sessions(task, table, shelf)
        by_phase = table.rows.group_by("participant", "phase")
        stretches.append(by_phase.agg(start=pl.min("trial_index"), trials=pl.len()))
    sessions.sort(key=lambda session: natural_order(session.facts.participant))
    phases = pl.concat(stretches).group_by("phase").agg(pl.mean("start"), pl.max("trials"))
    usual_order = tuple(phases.sort("start", "phase").select("phase", "trials").rows())
    settings = settings.model_copy(update={"phases": usual_order})
    spec = StudySpec(
        slug=task.name,
        title=title,
        task=task.name,
        settings=settings.model_dump(mode="json"),
        targets=Counter(str(session.facts.condition) for session in sessions),
        questionnaire=(),
    )
    notes = [*rows.notes, *dict.fromkeys(survey.notes), *_notes(settings, sessions)]
    return Dataset(versions={1: spec}, sessions=sessions, described=False, notes=notes)


def _typed(table: SourceTable, source: TableMap) -> SourceTable:
    if missed := set(map(level_key, source.missed)):
        given = table.rows["response"].drop_nulls().unique()
        is_miss = pl.col("response").is_in([each for each in given if level_key(each) in missed])
        table = table.with_columns(response=pl.when(~is_miss).then("response"))
    numbers = ("reward", "pay", "rt", *(() if source.kind == "choice" else ("response", "correct")))
    schema: dict[str, pl.DataType] = {"participant": pl.String()}
    schema |= {
        use: pl.Float64() if use.startswith(numbers) else pl.String() for use in table.labels
    }
    if "feedback" in schema:
        schema["feedback"] = pl.Boolean()
    table = table.typed(schema, required=(), verbatim=["participant"])
    table = table.with_columns(pl.col("participant").replace("", None))
    needed = ("participant", "condition", "phase", "context", "order")
    table.require_values(*(use for use in schema if use.startswith(needed)), fix=_FILL_OR_SKIP)
    table.require_identifiers()
    if "rt" in schema:
        table = table.with_columns(rt_ms=pl.col("rt") * (1000 if source.rt_s else 1))
        too_long = "which is too long for a response time. Correct the cell or the map."
        table.reject_cell("rt", pl.col("rt_ms") > _LONGEST_MS, too_long)
    return table


def _in_order(table: SourceTable, source: TableMap, notes: list[str]) -> SourceTable:
    """With each trial's index. Without `order` in the map, it is that of the rows."""
    uses, places = [f"order{number}" for number in range(len(source.order))], {}
    table = replace(table, rows=table.rows.with_row_index("arrival"))
    for use in uses:
        cell = pl.col(use)
        if table.rows.select(cell.str.contains(_TIME).all()).item():
            places[f"by {use}"] = cell
        elif use != uses[-1] and table.rows.select(as_number(cell).is_null().all()).item():
            # Names, such as training and test, have no order of their own.
            places[f"by {use}"] = pl.min("arrival").over("participant", cell.str.to_lowercase())
            notes.append(f"{table.labels[use]} is text, so it was put in the order of the rows.")
        else:
            places[f"by {use}"] = as_number(cell)
            fix = (
                "but must be a number, to put the trials in order. Correct it, or order in the map."
            )
            table.reject_cell(use, as_number(cell).is_null(), fix)
    keys = ["participant", *(places or ["arrival"])]
    table = table.with_columns(**places)
    table = replace(table, rows=table.rows.sort(keys, maintain_order=True))
    if uses:
        example = ", ".join(f'"{name}"' for name in (source.phase or "block", *source.order))
        table.with_columns(
            twin_file=pl.col(FILE).shift(), twin_row=pl.col(ROW).shift()
        ).reject_cell(
            uses[-1],
            pl.all_horizontal(pl.col(key) == pl.col(key).shift() for key in keys),
            "as it is in {twin_file}, row {twin_row}, and both are trials of {participant}. If the "
            f"count starts again in each block, write order = [{literal(example)}] in the map, "
            "with the column of the block. Otherwise remove one, or give each person their own "
            "identifier.",
        )
    return table.with_columns(trial_index=pl.int_range(pl.len()).over("participant"))


def _sessions(task: TableTask, table: SourceTable, shelf: Shelf) -> Iterator[RecordedSession]:
    table = table.with_columns(first=pl.first("condition").over("participant"))
    table.reject_cell(
        "condition",
        pl.col("condition") != pl.col("first"),
        "but earlier trials of {participant} have {first!r}. A condition is a group of people. If "
        "it changes within a session, give this column as phase or context instead.",
    )
    schema = table_schema(task.trial_model)
    trials = table.rows.select(**_trial_columns(task, table)).cast(schema)
    trials = trials.with_columns(task.accuracy(trials))
    start = 0
    people = table.rows.group_by("participant", "condition", maintain_order=True).len()
    for participant, condition, count in people.iter_rows():
        facts = Participation(
            participant=participant,
            condition=condition,
            status="finished",
            seed=seed_for(participant),
        )
        yield RecordedSession(facts=facts, trials=shelf.put(trials.slice(start, count)), answers={})
        start += count


def _trial_columns(task: TableTask, table: SourceTable) -> dict[str, pl.Expr]:
    settings, source = task.settings, task.settings.map
    columns = {
        name: pl.col(name)
        if name in table.rows
        else pl.lit(field.default if not field.is_required() else None)
        for name, field in task.trial_model.model_fields.items()
    }
    for at, name in enumerate(input_columns(source.inputs).values()):
        cell = pl.col(f"input{at}")
        columns[name] = cell if settings.inputs[at].levels else as_number(cell)
    for at, name in enumerate(reward_columns(settings.rewarded).values()):
        columns[name] = pl.col(f"pay{at}")
    for name in ("response", "correct") if source.unit else ():
        columns[name] = (
            columns[name].radians() if source.unit == "degrees" else columns[name]
        ) % math.tau
    if "rt_ms" in table.rows:
        # Programs write a negative time for a missed trial.
        columns["rt_ms"] = pl.when(pl.col("rt_ms") >= 0).then(pl.col("rt_ms").round(6))
    if isinstance(source.feedback, bool):
        columns["feedback"] = pl.lit(source.feedback)
    elif source.feedback:
        columns["feedback"] = pl.col("feedback").fill_null(False)
    elif source.reward:
        columns["feedback"] = pl.col("reward").is_not_null()
    else:
        columns["feedback"] = ~pl.col("phase").is_in(settings.held_out)
    return columns


def _notes(settings: TableSettings, sessions: Sequence[RecordedSession]) -> Iterator[str]:
    source = settings.map
    if source.feedback == "" and settings.held_out and not source.reward:
        yield (
            f"The map has no feedback, so outcomes count as shown except in "
            f"{listed(settings.held_out)}. If people saw them there too, add feedback = true."
        )
    shown = set(map(column_key, (*source.inputs, source.context)))
    for column in filter(None, (source.correct, source.reward, *source.rewards.values())):
        if column_key(column) in shown:
            yield (
                f"Models see {column} before they answer, though it is an outcome. Unless people "
                "did too, take it out of the inputs or the context."
            )
    usual = sorted(session.trial_count for session in sessions)[len(sessions) // 2]
    if short := [
        f"{s.facts.participant} ({s.trial_count})" for s in sessions if s.trial_count < usual
    ]:
        yield f"Included, with fewer trials than the median of {usual:,}: {listed(short)}."
