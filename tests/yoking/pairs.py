"""Donors' studies, partners' studies, and what each person was shown."""

from tests.support.studies import Person, catch_up, make_study, query
from yoked.sessions.balance import count_places
from yoked.sessions.erase import withdraw
from yoked.sessions.overrides import override_inclusion

ROLES = {
    "factors": {"role": {"leads": {}, "follows": {}}},
    "yoking": {"factor": "role", "donors": "leads", "partners": "follows"},
}


def finishers(engine, client, study, count):
    """Included by a researcher, since a short design leaves some simulated people at chance."""
    people = [Person(client, study, seed=seed) for seed in range(count)]
    for person in people:
        decide(engine, person.complete(), included=True)
    return people


def with_donors(engine, client, count, *, places=20, **fields):
    """A study that is yoked to one with that many finishers, and those finishers."""
    fields = {"targets": {"near": places}} | fields
    study = make_study(engine, slug="donors", **fields | {"targets": {"near": 50}})
    donors = finishers(engine, client, study, count)
    return make_study(engine, yoking={"study": "donors"}, **fields), donors


def with_pairs(engine, client, count):
    study, donors = with_donors(engine, client, count)
    partners = [Person(client, study, seed=50 + n).complete() for n in range(count)]
    for partner in partners:
        decide(engine, partner, included=True)
    catch_up(engine)
    return study, donors, partners


def decide(engine, person, *, included):
    with engine.begin() as connection:
        session = person.session(engine)
        override_inclusion(connection, session=session, included=included, reason="For a test.")


def erase(engine, config, person):
    with engine.begin() as connection:
        withdraw(connection, session=person.session(engine), ledger=config.erasure_ledger)


def name_of(person):
    return person.state["participant"]


def donor_of(engine, person):
    return person.session(engine).yoked_to


def outcome(person):
    return (person.state["exit"] or {}).get("outcome")


def trials_of(engine, participant):
    sql = (
        "SELECT data FROM trials JOIN sessions ON id = session_id "
        "WHERE participant = :name ORDER BY trial_index"
    )
    return [row.data for row in query(engine, sql, name=participant)]


def shown_to(engine, study, participant):
    names = study.version.task.step_model.model_fields
    return [{name: trial.get(name) for name in names} for trial in trials_of(engine, participant)]


def supply(engine, study, cell="near", kind="real"):
    with engine.connect() as connection:
        return count_places(connection, version=study.version, kind=kind).donors[cell]
