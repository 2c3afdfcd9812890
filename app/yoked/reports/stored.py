"""A study's results from the summaries that the worker has stored. No trial is read."""

from collections.abc import Sequence

from sqlalchemy import Connection, case, func, select

from yoked.analysis.settings import twin_digest
from yoked.config import Config
from yoked.db.engine import temporary_engine
from yoked.db.tables.derived import assessments, twins
from yoked.db.tables.sessions import sessions
from yoked.reports.frozen.stored import frozen_panels, frozen_stamp
from yoked.reports.results import Results
from yoked.reports.scope import Selection
from yoked.reports.stored_pairs import donors_stamp, read_pairing
from yoked.studies.store import get_study_by_id
from yoked.studies.versions import Version, get_version
from yoked.tasks.factors import arms_of
from yoked.tasks.panels import Panel
from yoked.tasks.twins import Twin
from yoked.twins.read import read_people

_FINISHED = (sessions.c.status == "finished") & sessions.c.erased_at.is_(None)


def results_stamp(connection: Connection, selection: Selection) -> str:
    """Changes whenever the results would, at a hundredth of their cost."""
    facts = sessions.c["uid", "status", "condition", "erased_at", "override_included"]
    people = select(func.sum(func.hashtextextended(func.concat_ws(" ", *facts), 0)))
    derived = [
        select(func.sum(func.extract("epoch", table.c[changed_at])))
        .select_from(table.join(sessions))
        .where(selection.sessions, _FINISHED)
        .scalar_subquery()
        for table, changed_at in ((assessments, "summarised_at"), (twins, "trained_at"))
    ]
    sums = connection.execute(select(people.where(selection.sessions).scalar_subquery(), *derived))
    version, study_twins = _design_and_twins(connection, selection)
    recipes = (f"{twin.key} {twin_digest(version.task, twin)}" for twin in study_twins)
    others = (donors_stamp(connection, version, selection), frozen_stamp(connection, version))
    return "/".join(map(str, (*sums.one(), *recipes, *others)))


def stored_results(config: Config, selection: Selection) -> list[Panel]:
    """The summary, then the panels. It opens its own connection, to run in another process."""
    return _read(config, selection).page


def stored_report(
    config: Config,
    selection: Selection,
    show_p: bool,
    notices: list[str],
    more: Sequence[Panel] = (),
) -> str:
    return _read(config, selection).report(show_p=show_p, notices=notices, more=more)


def _design_and_twins(
    connection: Connection, selection: Selection
) -> tuple[Version, Sequence[Twin]]:
    version = get_version(connection, selection.version_ids[-1])
    return version, get_study_by_id(connection, version.study_id).version.twins


def _read(config: Config, selection: Selection) -> Results:
    with temporary_engine(config) as engine, engine.connect() as connection:
        connection.execution_options(isolation_level="REPEATABLE READ")
        version, study_twins = _design_and_twins(connection, selection)
        lengths = {name: arm.fewest_trials() for name, arm in arms_of(version.task).items()}
        due = case(lengths, value=func.coalesce(sessions.c.arm, ""))
        whole = (
            twins.c.trials_seen >= (sessions.c.trials_stored if version.task.open_ended else due)
        ) | twins.c.error.is_not(None)
        people = read_people(
            connection,
            selection.sessions,
            version.task,
            study_twins,
            twins_where=[_FINISHED, whole],
        )
        pairing = read_pairing(connection, version, selection)
        frozen = frozen_panels(connection, version, selection, people)
    return Results(
        task=version.task,
        twins=study_twins,
        people=list(people.values()),
        title=version.spec.title,
        exclusions=selection.exclusions,
        simulated=selection.simulated,
        recruited=version.targets,
        pairing=pairing,
        frozen=frozen,
        sources=version.sources,
    )
