"""Adaptive blocks, and the code that a design's policies rest on."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column(
        "study_versions", sa.Column("sources", sa.JSON(), server_default="{}", nullable=False)
    )
    op.create_table(
        "choices",
        sa.Column("session_id", sa.BigInteger(), nullable=False),
        sa.Column("first_trial", sa.Integer(), nullable=False),
        sa.Column("due_after", sa.Integer(), nullable=False),
        sa.Column("alternatives", sa.JSON(), nullable=False),
        sa.Column("made_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("trials_seen", sa.Integer(), nullable=True),
        sa.Column("chosen", sa.Integer(), nullable=True),
        sa.Column("scores", sa.JSON(), nullable=True),
        sa.Column("beliefs", sa.JSON(), nullable=True),
        sa.Column("took_ms", sa.Double(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name="choices_session_id_fkey"),
        sa.PrimaryKeyConstraint("session_id", "first_trial", name="choices_pkey"),
    )
