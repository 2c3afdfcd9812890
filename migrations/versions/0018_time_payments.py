"""Records who is owed, and who has been paid, for their time after a crash."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column(
        "sessions",
        sa.Column("crashed_when_erased", sa.Boolean(), server_default="false", nullable=False),
    )
    op.add_column("sessions", sa.Column("lost_ms_when_erased", sa.Double(), nullable=True))
    op.create_table(
        "time_payments",
        sa.Column("session_id", sa.BigInteger(), nullable=False),
        sa.Column("paid_ms", sa.Double(), nullable=True),
        sa.Column("bonus_for_time", sa.Numeric(12, 2), server_default="0", nullable=False),
        sa.Column("bonus_for_points", sa.Numeric(12, 2), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name=op.f("time_payments_session_id_fkey")
        ),
        sa.PrimaryKeyConstraint("session_id", name=op.f("time_payments_pkey")),
    )
