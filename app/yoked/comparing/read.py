"""A study's comparison from the stored fits. Asking for it has the worker make what it lacks."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import orjson
from sqlalchemy import Connection, Text, cast, false, null, select

from yoked.analysis.fits import ModelFit
from yoked.analysis.subjects import compared_models, fit_digest
from yoked.comparing.rows import Stage, bundles, request, unpacked, write_rows
from yoked.config import Config
from yoked.datasets.codebook import codebook_table
from yoked.datasets.writers import write_csv
from yoked.db.engine import temporary_engine
from yoked.db.queue import BACKGROUND, wake
from yoked.db.tables.derived import fits
from yoked.db.tables.sessions import sessions
from yoked.errors import ConflictError
from yoked.reports.models import RECOVERED_PEOPLE
from yoked.reports.models.comparison import ModelComparison
from yoked.reports.models.standings import FittedPerson, Standings, for_recovery
from yoked.reports.scope import Selection
from yoked.studies.store import get_study_by_id
from yoked.studies.versions import get_version
from yoked.tasks.panels import Panel
from yoked.twins.read import NOT_YET_MEASURED, read_people

Key = tuple[int, Stage, str]


@dataclass(frozen=True, kw_only=True)
class Progress:
    people: int
    fitted: int
    simulations: int
    simulated: int
    stamp: str
    """It changes whenever the comparison would."""

    @property
    def complete(self) -> bool:
        return (self.fitted, self.simulated) == (self.people, self.simulations)

    @property
    def in_words(self) -> str:
        if self.fitted < self.people:
            return (
                f"The worker has fitted the models to {self.fitted:,} of {self.people:,} people, "
                "so these results may still change."
            )
        return (
            f"Everyone is fitted. The worker has done {self.simulated:,} of the "
            f"{self.simulations:,} simulations that show whether the design can tell models apart."
        )


class _Needs:
    """The rows that a comparison of some sessions rests on, and how far they have come."""

    def __init__(self, connection: Connection, selection: Selection) -> None:
        self.version = get_version(connection, selection.version_ids[-1])
        task = self.version.task
        twins = get_study_by_id(connection, self.version.study_id).version.twins
        finished = selection.sessions & (sessions.c.status == "finished")
        everyone = read_people(connection, finished, task, (), detail=False, twins_where=[false()])
        self.people = {at: each for at, each in everyone.items() if not each.obstacle}
        self.included = {
            at: each.condition or ""
            for at, each in self.people.items()
            if not (selection.exclusions and each.exclusion)
        }
        self.models = compared_models(task, twins)
        whole = fit_digest(task, self.models)
        digests: dict[Key, str] = {
            (at, "fit", name): bundle.digest
            for name, bundle in bundles(task, twins).items()
            for at in self.people
        }
        for at in for_recovery(self.included, RECOVERED_PEOPLE):
            digests |= {(at, "recovery", model): whole for model in self.models}
        state = select(*fits.c["session_id", "stage", "model", "wanted", "digest"]).join(sessions)
        stored = {
            tuple(row[:3]): row
            for row in connection.execute(state.where(finished, fits.c.stage != "live"))
        }
        self.done = {
            key for key, digest in digests.items() if key in stored and stored[key].digest == digest
        }
        left = digests.keys() - self.done
        self.unasked = [key for key in left if key not in stored or not stored[key].wanted]
        self.unfitted = {at for at, stage, _ in left if stage == "fit"}
        unmeasured = sum(each.obstacle == NOT_YET_MEASURED for each in everyone.values())
        simulations = [key for key in digests if key[1] == "recovery"]
        facts = (selection, whole, sorted(self.done), list(self.included), unmeasured)
        self.progress = Progress(
            people=len(self.people) + unmeasured,
            fitted=len(self.people) - len(self.unfitted),
            simulations=len(simulations),
            simulated=len(self.done.intersection(simulations)),
            stamp=hashlib.sha256(repr(facts).encode()).hexdigest()[:16],
        )


def ask_for_comparison(connection: Connection, selection: Selection) -> Progress:
    needs = _Needs(connection, selection)
    if needs.unasked:
        write_rows(connection, [request(*key) for key in needs.unasked])
        wake(connection, BACKGROUND)
    return needs.progress


class StoredComparison(NamedTuple):
    comparison: ModelComparison
    progress: Progress


def _read(
    config: Config,
    selection: Selection,
    *,
    show_p: bool = True,
    trials: bool = False,
    whole: bool = False,
) -> StoredComparison:
    """It opens its own connection, so that it can run in another process."""
    own: dict[int, dict[str, ModelFit]] = defaultdict(dict)
    refits: dict[int, dict[str, dict[str, ModelFit]]] = defaultdict(dict)
    with temporary_engine(config) as engine, engine.connect() as connection:
        connection.execution_options(isolation_level="REPEATABLE READ")
        needs = _Needs(connection, selection)
        progress = needs.progress
        if whole and not progress.complete:
            raise ConflictError(f"{progress.in_words} Ask again when it has finished.")
        stages = ["fit", "recovery"] if progress.simulated == progress.simulations else ["fit"]
        columns = (
            *fits.c["session_id", "stage", "model"],
            cast(fits.c.result, Text).label("result"),
        )
        query = select(*columns, fits.c.trials if trials else null().label("trials")).join(sessions)
        for row in connection.execute(query.where(selection.sessions, fits.c.stage.in_(stages))):
            at, stage, model = row.session_id, row.stage, row.model
            if (at, stage, model) in needs.done:
                found = unpacked(orjson.loads(row.result), row.trials)
                (own[at] if stage == "fit" else refits[at].setdefault(model, {})).update(found)
    people = [
        FittedPerson(
            participant=each.participant,
            condition=each.condition or "",
            included=at in needs.included,
            fits=own[at],
            refits=refits[at],
        )
        for at, each in needs.people.items()
        if at not in needs.unfitted
    ]
    comparison = ModelComparison(
        task=needs.version.task,
        standings=Standings(needs.models, people),
        title=needs.version.spec.title,
        simulated=selection.simulated,
        show_p=show_p,
    )
    return StoredComparison(comparison, progress)


def current_panels(
    config: Config, selection: Selection, show_p: bool
) -> tuple[list[Panel], Progress]:
    """Of the people who have been fitted so far."""
    comparison, progress = _read(config, selection, show_p=show_p)
    notes = " ".join(comparison.notices)
    left_out = [Panel(name="left-out", title="Left out", note=notes)] if notes else []
    first, *rest = comparison.panels
    if first.waiting_for and not progress.complete:
        first = replace(first, waiting_for="The first fits are being made.")
    return [first, *left_out, *rest], progress


def finished_panels(config: Config, selection: Selection, show_p: bool) -> list[Panel]:
    """For the study's report: none, unless the comparison has been made and is up to date."""
    try:
        comparison = _read(config, selection, show_p=show_p, whole=True).comparison
    except ConflictError:
        return []
    return comparison.panels if comparison.standings.people else []


def comparison_report(
    config: Config, selection: Selection, show_p: bool, notices: list[str]
) -> str:
    return _read(config, selection, show_p=show_p, whole=True).comparison.report(notices)


def zipped_tables(config: Config, selection: Selection) -> bytes:
    tables = _read(config, selection, trials=True, whole=True).comparison.described_tables()
    with TemporaryDirectory() as scratch, ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as zipped:
        for table in (*tables, codebook_table(tables)):
            write_csv(table.batches(), file := Path(scratch, f"{table.name}.csv"))
            zipped.write(file, file.name)
    return packed.getvalue()
