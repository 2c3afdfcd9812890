"""Which sessions an experimenter started."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column(
        "sessions", sa.Column("in_lab", sa.Boolean(), server_default="false", nullable=False)
    )
