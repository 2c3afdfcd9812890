"""Remembers that a form was sent, and for a short while what came of it.

Everything here follows from a form's `secret`, a hash of its random key and its contents, which
is never stored. So the table gives away neither a request's password nor a response's token.
"""

import hmac
import os
import zlib
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import ColumnElement, Connection, case, delete, func, null, select, update
from sqlalchemy.dialects.postgresql import insert

from yoked.db.tables.forms import sent_forms

OUTCOME_LIFETIME = timedelta(hours=1)
SILENCE_OF_THE_DEAD = timedelta(seconds=30)

_NONCE_BYTES = 12
_sent = sent_forms.c


@dataclass(frozen=True)
class FirstSending:
    state: Literal["working", "abandoned", "finished"]
    outcome: bytes | None
    """None once it is old, or something has been erased since."""


def claim(connection: Connection, secret: bytes, *, lifetime: timedelta) -> FirstSending | None:
    """None if the form is new, and so the caller's to carry out."""
    connection.execute(delete(sent_forms).where(_this(secret), _sent.expires_at < func.now()))
    new = insert(sent_forms).values(digest=_digest(secret), expires_at=func.now() + lifetime)
    if connection.scalar(new.on_conflict_do_nothing().returning(_sent.digest)):
        return None
    age = func.now() - _sent.heard_at
    row = connection.execute(select(sent_forms, age.label("age")).where(_this(secret))).first()
    if row is None:  # It expired in between, and the next look will claim it.
        return FirstSending("working", None)
    if not row.finished:
        return FirstSending("abandoned" if row.age > SILENCE_OF_THE_DEAD else "working", None)
    if row.outcome is None or row.age > OUTCOME_LIFETIME:
        return FirstSending("finished", None)
    nonce, sealed = row.outcome[:_NONCE_BYTES], row.outcome[_NONCE_BYTES:]
    return FirstSending("finished", zlib.decompress(_cipher(secret).decrypt(nonce, sealed, None)))


def note_still_working(connection: Connection, secret: bytes) -> None:
    connection.execute(update(sent_forms).where(_this(secret)).values(heard_at=func.now()))


def abandon(connection: Connection, secret: bytes) -> None:
    """The work broke off with no response, and nobody knows how far it got."""
    silent = func.now() - SILENCE_OF_THE_DEAD
    connection.execute(update(sent_forms).where(_this(secret)).values(heard_at=silent))


def finish(
    connection: Connection,
    secret: bytes,
    *,
    outcome: bytes,
    is_page: bool,
    retry_after: timedelta | None = None,
) -> None:
    """After `retry_after`, the same form counts as new again."""
    nonce = os.urandom(_NONCE_BYTES)
    sealed = nonce + _cipher(secret).encrypt(nonce, zlib.compress(outcome), None)
    # A page may have been drawn just before an erasure, from what that removed.
    kept = case((_sent.overtaken_by_erasure, null()), else_=sealed) if is_page else sealed
    expires_at = func.now() + retry_after if retry_after else _sent.expires_at
    connection.execute(
        update(sent_forms)
        .where(_this(secret))
        .values(finished=True, heard_at=func.now(), outcome=kept, expires_at=expires_at)
    )


def forget_outcomes(connection: Connection) -> None:
    """For every erasure. Nobody can read which outcomes show the person, so all of them go."""
    affected = select(_sent.digest).where(_sent.outcome.is_not(None) | ~_sent.finished)
    # In one order, so that two erasures cannot wait for each other.
    locked = _sent.digest.in_(affected.order_by(_sent.digest).with_for_update())
    connection.execute(
        update(sent_forms).where(locked).values(outcome=None, overtaken_by_erasure=True)
    )


def forget_old_forms(connection: Connection) -> None:
    def unlocked(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
        rows = select(_sent.digest).where(*conditions)
        return _sent.digest.in_(rows.with_for_update(skip_locked=True))

    connection.execute(delete(sent_forms).where(unlocked(_sent.expires_at < func.now())))
    old = unlocked(_sent.outcome.is_not(None), _sent.heard_at < func.now() - OUTCOME_LIFETIME)
    connection.execute(update(sent_forms).where(old).values(outcome=None))


def _this(secret: bytes) -> ColumnElement[bool]:
    return _sent.digest == _digest(secret)


def _digest(secret: bytes) -> bytes:
    return hmac.digest(secret, b"name", "sha256")


def _cipher(secret: bytes) -> AESGCM:
    return AESGCM(hmac.digest(secret, b"outcome", "sha256"))
