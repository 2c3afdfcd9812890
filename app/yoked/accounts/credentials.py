"""Passwords, and the random secrets behind sign-ins, tokens and invitations."""

import hashlib
import secrets
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from yoked.errors import FieldError

MIN_PASSWORD_LENGTH = 12
MAX_PASSWORD_LENGTH = 1_000

_HASHER = PasswordHasher()


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


def hash_password(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        limits = f"{MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,}"
        raise FieldError({"password": f"Use {limits} characters. A few words will do."})
    return _HASHER.hash(password)


def password_matches(password: str, password_hash: str | None) -> bool:
    """Takes as long without a hash as with one, so that timing does not show which names exist."""
    try:
        return _HASHER.verify(password_hash or _decoy_hash(), password)
    except VerificationError:
        return False


@cache
def _decoy_hash() -> str:
    return _HASHER.hash(new_secret())
