"""Uploaded experiments: the run that began one, what went wrong in it, and how its map reads."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column(
        "sessions", sa.Column("begun_run", sa.Integer(), server_default="0", nullable=False)
    )
    op.add_column("events", sa.Column("detail", sa.Text(), nullable=True))
    op.add_column("studies", sa.Column("reading", sa.Text(), server_default="", nullable=False))
    op.add_column("studies", sa.Column("reading_state", sa.JSON(), nullable=True))
