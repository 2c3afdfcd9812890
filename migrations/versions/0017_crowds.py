"""Makes the rows that change with every trial cheaper to change."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column(
        "twins", sa.Column("later_answers", sa.LargeBinary(), server_default="", nullable=False)
    )
    # With room on its own page, a changed row needs no new index entries and no vacuum.
    op.execute("ALTER TABLE sessions SET (fillfactor = 70)")
    op.execute("ALTER TABLE twins SET (fillfactor = 70)")
    # To shorten the table, a vacuum would lock it against every upload.
    op.execute("ALTER TABLE due SET (vacuum_truncate = false)")
