"""What all tables share."""

from datetime import datetime

from sqlalchemy import BigInteger, Column, DateTime, ForeignKey, Identity, MetaData, func

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
    }
)


def id_column() -> Column[int]:
    return Column("id", BigInteger, Identity(), primary_key=True)


def reference(name: str, table: str, *, primary_key: bool = False) -> Column[int]:
    return Column(name, ForeignKey(f"{table}.id"), primary_key=primary_key, nullable=False)


def stamp(name: str) -> Column[datetime]:
    """A time that is set when the row is made."""
    return Column(name, DateTime(timezone=True), nullable=False, server_default=func.now())


def optional_time(name: str) -> Column[datetime]:
    return Column(name, DateTime(timezone=True))
