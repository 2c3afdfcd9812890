"""A short study on which designs are swept and predictions frozen in about a second."""

from tests.support.studies import make_study
from tests.support.sweeps import work_off
from yoked.sweeps.designs.findings import read_findings
from yoked.sweeps.designs.grid import NewDesignSweep
from yoked.sweeps.designs.store import get_design_sweep, start_design_sweep

MODELS = ["delta", "exemplar"]


def quick_study(engine, *, settings=None, **fields):
    """Almost nobody is at chance by its rule, so few people need to be simulated."""
    own = {"conditions": ["near", "far"], "chance_alpha": 0.999} | (settings or {})
    return make_study(engine, settings=own, **{"targets": {"near": 6, "far": 6}} | fields)


def start_designs(engine, study, **new):
    with engine.begin() as connection:
        asked = NewDesignSweep(**{"models": MODELS, "people": 11} | new)
        return start_design_sweep(connection, study=study, new=asked, actor="test")


def findings_of(engine, study, sweep):
    with engine.connect() as connection:
        return read_findings(connection, get_design_sweep(connection, sweep.id, study=study))


def swept(engine, study, **new):
    sweep = start_designs(engine, study, **new)
    work_off(engine)
    return findings_of(engine, study, sweep)
