"""Where each session stands between its visits."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("visit", sa.Integer(), server_default="1", nullable=False))
    for name in ("first_visit_ended_at", "wait_began_at", "opens_at", "closes_at"):
        op.add_column("sessions", sa.Column(name, sa.DateTime(timezone=True), nullable=True))
