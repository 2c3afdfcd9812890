"""Every table, one module for each area."""

from importlib import import_module
from pkgutil import iter_modules

from sqlalchemy import MetaData

from yoked.db.tables.base import metadata


def complete_metadata() -> MetaData:
    """The metadata with every module's tables loaded, as migrations need it."""
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return metadata
