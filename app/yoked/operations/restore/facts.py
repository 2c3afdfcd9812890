"""What a database holds, in words, so that two states of it can be compared.

The words go into the audit log, so they hold no identifier and nobody's free text.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from yoked.db.tables.accounts import accounts, api_tokens
from yoked.db.tables.recruitment import payment_batches, sona_credits, time_payments
from yoked.db.tables.sessions import recruiter_identities, sessions
from yoked.db.tables.studies import studies, study_versions
from yoked.db.tables.sweeps import sweeps
from yoked.operations.restore.carrying import is_collected_here, prolific_study_id
from yoked.operations.restore.replaced import if_readable


class Fact(NamedTuple):
    words: str
    password_hash: str | None = None
    counted: bool = False
    """Another fact counts these, so one that comes back needs no line of its own."""


Facts = dict[str, Fact]
_Found = Iterator[tuple[str, Fact]]


def _phrases(*phrases: str | bool | None) -> str:
    return ", ".join(phrase for phrase in phrases if isinstance(phrase, str))


def _studies(connection: Connection) -> _Found:
    query = select(studies, *study_versions.c["number", "spec"]).join(study_versions)
    # The newest version comes last, so its words are the ones that stay.
    for row in connection.execute(query.order_by(study_versions.c.number)):
        at_prolific = prolific_study_id(row.spec)
        words = _phrases(
            row.status,
            row.archived_at and "archived",
            f"version {row.number}",
            at_prolific and f"{at_prolific} at Prolific",
        )
        yield f"Study {row.slug}", Fact(words)


def _session_counts(connection: Connection) -> _Found:
    groups = (studies.c.slug, sessions.c.kind, sessions.c.imported)
    query = select(*groups, func.count()).join_from(sessions, studies).group_by(*groups)
    for slug, kind, imported, count in connection.execute(query):
        yield f"Study {slug}, {'imported ' * imported}{kind} sessions", Fact(f"{count:,}")


def _sweeps(connection: Connection) -> _Found:
    query = select(studies.c.slug, *sweeps.c["id", "stopped_at"]).join_from(sweeps, studies)
    for slug, number, stopped_at in connection.execute(query):
        yield f"Study {slug}, sweep {number}", Fact("stopped" if stopped_at else "started")


def _participants(connection: Connection) -> _Found:
    identified = sessions.c.id.in_(select(recruiter_identities.c.session_id)).label("identified")
    granted = select(sona_credits.c.session_id).where(sona_credits.c.granted_at.is_not(None))
    credited = sessions.c.id.in_(granted).label("credited")
    marked = select(time_payments.c.session_id).where(time_payments.c.paid_ms.is_not(None))
    paid = sessions.c.id.in_(marked).label("paid")
    query = select(sessions, studies.c.slug, identified, credited, paid).join_from(
        sessions, studies
    )
    decided = sessions.c.override_included.is_not(None) | sessions.c.erased_at.is_not(None)
    for row in connection.execute(query.where(is_collected_here(sessions) | decided)):
        words = _phrases(
            "erased" if row.erased_at else row.status.replace("_", " "),
            f"{row.trials_stored:,} trials",
            {True: "included by a researcher", False: "excluded"}.get(row.override_included),
            row.kind == "test" and "marked as a test",
            row.identified and "known to the recruiter",
            row.credited and "credited in SONA",
            row.paid and "paid for their time",
        )
        yield f"Study {row.slug}, participant {row.participant}", Fact(words, counted=True)


def _payments(connection: Connection) -> _Found:
    query = select(payment_batches, studies.c.slug).join_from(payment_batches, studies)
    for row in connection.execute(query):
        words = _phrases(f"{row.total} in all", row.status.replace("_", " "))
        yield f"Study {row.slug}, payment batch {row.id}", Fact(words)


def _accounts(connection: Connection) -> _Found:
    for row in connection.execute(select(accounts)):
        words = _phrases(row.role, row.disabled and "disabled")
        yield f"Account {row.name}", Fact(words, row.password_hash or "")
    for row in connection.execute(select(api_tokens, accounts.c.name).join(accounts)):
        yield f"Account {row.name}, API token {row.id} “{row.label}”", Fact("valid")


_READERS: tuple[Callable[[Connection], _Found], ...] = (
    _studies,
    _session_counts,
    _sweeps,
    _participants,
    _payments,
    _accounts,
)


def read_facts(connection: Connection) -> Facts:
    facts: Facts = {}
    for reader in _READERS:
        with if_readable(connection):
            facts.update(reader(connection))
    return facts


def differences(then: Facts, now: Facts, *, when: str, brief: bool = False) -> list[str]:
    """A line for each subject. `when` names the earlier state; `brief` leaves out the counted."""
    lines = []
    for subject in sorted(then.keys() | now.keys()):
        old, new = then.get(subject), now.get(subject)
        if old == new or (brief and old is None and now[subject].counted):
            continue
        other_password = bool(old and new and old.password_hash != new.password_hash)
        words = _phrases(new.words if new else "gone", other_password and "another password")
        lines.append(f"{subject}: {words} ({when}: {old.words if old else 'none'})")
    return lines
