"""Studies to sweep, and the worker's part in a sweep."""

from functools import cache

from tests.support.samples import simulated_dataset
from yoked.datasets.importing import import_dataset
from yoked.db.queue import Lane
from yoked.studies.store import get_study
from yoked.sweeps.store import get_sweep, start_sweep
from yoked.sweeps.work import advance_sweeps, sweeping_studies
from yoked.twins.advance import advance_now

_dataset = cache(simulated_dataset)


def finished_study(engine, *, people=9, task="plants", kind="real", slug="study", measured=True):
    with engine.begin() as connection:
        ids = import_dataset(connection, slug=slug, dataset=_dataset(people, task=task, kind=kind))
        if measured:
            advance_now(connection, session_ids=ids, lanes=set(Lane) - {Lane.FIT})
        return get_study(connection, slug)


def start(engine, study, *, twin=None, **levels):
    with engine.begin() as connection:
        return start_sweep(connection, study=study, twin=twin, levels=levels, actor="test")


def state(engine, sweep):
    with engine.connect() as connection:
        return get_sweep(connection, sweep.id)


def advance(engine):
    """One job, of whichever study has any."""
    with engine.connect() as connection:
        studies = sweeping_studies(connection)
    return any(advance_sweeps(engine, study_id=each) for each in studies)


def work_off(engine):
    """How many jobs it took."""
    jobs = 0
    while advance(engine):
        jobs += 1
    return jobs
