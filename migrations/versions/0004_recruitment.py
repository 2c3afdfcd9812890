"""Keep amounts, and not a yes or no, of what Prolific has paid; and what it has been asked."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    moment, money = sa.DateTime(timezone=True), sa.Numeric(12, 2)
    # Neither answer gave the amount, so each is unknown until the next comparison.
    op.drop_column("submissions", "has_bonus")
    op.add_column("submissions", sa.Column("bonus", money))
    op.add_column("submissions", sa.Column("prolific_study_id", sa.Text()))
    for column in (
        sa.Column("waiting_without_session", sa.Integer(), server_default="0", nullable=False),
        sa.Column("waiting_since", moment),
        sa.Column("currency", sa.Text()),
        sa.Column("reward", money),
        sa.Column("places", sa.Integer()),
        sa.Column("study_status", sa.Text()),
    ):
        op.add_column("reconciliations", column)
    changed_at = sa.Column("changed_at", moment, server_default=sa.func.now(), nullable=False)
    op.add_column("payment_batches", changed_at)
    op.execute("UPDATE payment_batches SET changed_at = created_at")
    op.create_table(
        "prolific_requests",
        sa.Column("study_id", sa.BigInteger(), sa.ForeignKey("studies.id"), primary_key=True),
        sa.Column("digest", sa.LargeBinary(), primary_key=True),
        sa.Column("asked_at", moment, server_default=sa.func.now(), nullable=False),
    )
    # Prolific had only queued these. Where the identifiers are gone, nobody can check any more.
    op.execute(
        """
        UPDATE payment_batches SET status = 'accepted'
        WHERE status = 'paid' AND note = 'Prolific accepted it.'
            AND study_id IN (SELECT study_id FROM recruiter_identities)
        """
    )
