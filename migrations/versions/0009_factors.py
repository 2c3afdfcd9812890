"""Each session's levels of its study's factors."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("arm", sa.Text(), nullable=True))
