"""Finds a cell and a schedule for someone who has passed the checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from sqlalchemy import Connection

from yoked.sessions.balance import Balance, count_counterbalancing, count_places, draw_seed
from yoked.sessions.chance import chance_for
from yoked.sessions.donors import Donor, donated_steps
from yoked.sessions.script import build_script
from yoked.sessions.store import Session
from yoked.studies.versions import Version
from yoked.tasks.columns import Step
from yoked.tasks.factors import Cell, cells_of


@dataclass(frozen=True, kw_only=True)
class Placement:
    cell: Cell
    seed: int
    steps: Sequence[Step]
    yoked: bool
    donor: Donor | None = None


def find_placement(
    connection: Connection, *, session: Session, version: Version
) -> Placement | None:
    """None if they need a donor and none is free. `version` is the one whose targets apply."""
    balance = count_places(connection, version=version, kind=session.kind)
    chance = chance_for("placement", session.id)
    for name in _cells_in_turn(session, version, balance, chance):
        cell, supply = cells_of(version.task)[name], balance.donors.get(name)
        task = session.version.task_for(shortened=session.shortened, arm=cell.arm)
        held = count_counterbalancing(connection, version=version, kind=session.kind, cell=name)
        # A donor's sequence cannot be cut to a shortened preview's length.
        donors = supply.free if supply and task.phases() == cell.task.phases() else ()
        for donor in _donors_in_turn(donors, held, chance):
            if steps := donated_steps(connection, donor, partner=session, own_task=task):
                seed = draw_seed(held, chance, like=donor.seed)
                return Placement(cell=cell, seed=seed, steps=steps, yoked=True, donor=donor)
        # A study must be open to a preview before it has any donor.
        if supply is None or session.kind == "preview":
            seed = draw_seed(held, chance)
            steps = list(task.draw_schedule(cell.condition, seed))
            return Placement(cell=cell, seed=seed, steps=steps, yoked=supply is not None)
    return None


def _cells_in_turn(
    session: Session, version: Version, balance: Balance, chance: Random
) -> list[str]:
    """Those of their own arm. If it is yoked, then also those that need no donor and begin with the
    same pages, and any that has a free place comes before any that has none."""
    if session.cell:
        return [session.cell]
    cells = cells_of(version.task)
    in_arm = [name for name in cells if cells[name].arm == (session.arm or "")]
    own = balance.by_need(in_arm, chance)
    if own[0] not in balance.donors:
        return own
    read = build_script(session.version, arm=session.arm)
    others = [
        name
        for name in balance.by_need(balance.places.keys() - balance.donors.keys(), chance)
        if build_script(session.version, arm=cells[name].arm) == read
    ]
    free = [name for name in own + others if name in balance.places and balance.places[name].free]
    promised = session.in_lab or version.spec.recruiter.name != "open"
    past_targets = promised or session.kind != "real"
    return free + [name for name in own + others if past_targets and name not in free]


def _donors_in_turn(donors: Sequence[Donor], held: Sequence[int], chance: Random) -> list[Donor]:
    """Simulated ones first, where they are allowed, then those with the rarest counterbalancing."""
    shuffled = chance.sample(donors, len(donors))
    return sorted(shuffled, key=lambda donor: (donor.kind == "real", held[donor.seed % len(held)]))
