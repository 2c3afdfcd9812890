"""Named locks that hold across processes and machines."""

from sqlalchemy import Connection, func, select


def lock(connection: Connection, name: str) -> None:
    """Wait for the lock, and keep it until the transaction ends."""
    connection.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(name, 0))))


def try_lock(connection: Connection, name: str) -> bool:
    """Take the lock, until the transaction ends, only if nobody has it."""
    taken = func.pg_try_advisory_xact_lock(func.hashtextextended(name, 0))
    return bool(connection.scalar(select(taken)))
