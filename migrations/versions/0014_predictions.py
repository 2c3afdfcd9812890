"""Sweeps of designs, and frozen predictions."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def _reference(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{target}.id"], name=f"{table}_{column}_fkey")


def upgrade() -> None:
    op.create_table(
        "sweep_steps",
        sa.Column("sweep_id", sa.BigInteger(), nullable=False),
        sa.Column("person", sa.Integer(), nullable=False),
        sa.Column("design", sa.Integer(), nullable=False),
        sa.Column("session_id", sa.BigInteger(), nullable=True),
        sa.Column("results", sa.JSON(), nullable=True),
        _reference("sweep_steps", "sweep_id", "sweeps"),
        _reference("sweep_steps", "session_id", "sessions"),
        sa.PrimaryKeyConstraint("sweep_id", "person", "design", name="sweep_steps_pkey"),
    )
    op.create_index("sweep_steps_session_id_idx", "sweep_steps", ["session_id"])
    op.create_index(
        "sweep_steps_undone_idx",
        "sweep_steps",
        ["sweep_id", "person", "design"],
        postgresql_where=sa.text("results IS NULL"),
    )
    op.create_table(
        "frozen_predictions",
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("version_id", sa.BigInteger(), nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("file", sa.LargeBinary(), nullable=False),
        _reference("frozen_predictions", "study_id", "studies"),
        _reference("frozen_predictions", "version_id", "study_versions"),
        sa.PrimaryKeyConstraint("study_id", "number", name="frozen_predictions_pkey"),
    )
