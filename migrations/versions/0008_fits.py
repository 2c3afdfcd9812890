"""Models fitted to sessions."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "fits",
        sa.Column("session_id", sa.BigInteger(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("wanted", sa.Boolean(), nullable=False),
        sa.Column("watched", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("trials_seen", sa.Integer(), server_default="0", nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("trials", sa.LargeBinary(), nullable=True),
        sa.Column(
            "made_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name=op.f("fits_session_id_fkey")),
        sa.PrimaryKeyConstraint("session_id", "stage", "model", name=op.f("fits_pkey")),
    )
    op.create_index(op.f("fits_stage_idx"), "fits", ["stage"], postgresql_where=sa.text("wanted"))
