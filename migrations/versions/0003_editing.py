"""Remember sent forms, give each version of a study its author, and let studies be archived."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# The audit log already says who saved each version. The command could only save from a file.
_AUTHORS_FROM_THE_AUDIT_LOG = """
UPDATE study_versions AS version
SET author = entry.actor, from_file = entry.actor ~ '^command line( |$)'
FROM studies AS study, audit_log AS entry
WHERE study.id = version.study_id AND entry.study = study.slug AND (
    entry.action = 'import'
    AND entry.at = version.created_at
    OR entry.action = 'edit' AND starts_with(entry.detail, CASE version.number
        WHEN 1 THEN 'Created the study.' ELSE 'Saved version ' || version.number || ',' END)
)
"""


def upgrade() -> None:
    moment = sa.DateTime(timezone=True)
    op.create_table(
        "sent_forms",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("heard_at", moment, server_default=sa.text("now()"), nullable=False),
        sa.Column("finished", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("overtaken_by_erasure", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("outcome", sa.LargeBinary()),
        sa.Column("expires_at", moment, nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("sent_forms_pkey")),
    )
    op.create_index(op.f("sent_forms_expires_at_idx"), "sent_forms", ["expires_at"])
    op.add_column("studies", sa.Column("archived_at", moment))
    op.add_column("study_versions", sa.Column("author", sa.Text()))
    op.add_column(
        "study_versions",
        sa.Column("from_file", sa.Boolean(), server_default="false", nullable=False),
    )
    op.execute(_AUTHORS_FROM_THE_AUDIT_LOG)
