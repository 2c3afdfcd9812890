"""Whose sequence a yoked session plays."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    for name in ("donor_study", "yoked_to"):
        op.add_column("sessions", sa.Column(name, sa.Text(), nullable=True))
    op.create_index("sessions_donor_study_yoked_to_idx", "sessions", ["donor_study", "yoked_to"])
