"""Alembic's entry. `yoked.db.migrate` hands it an open connection."""

from alembic import context

from yoked.db.tables import complete_metadata


def _is_ours(name: str | None, _kind: str, _parents: object) -> bool:
    return not (name or "").startswith("procrastinate_")


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=complete_metadata(),
    include_name=_is_ours,
)
with context.begin_transaction():
    context.run_migrations()
