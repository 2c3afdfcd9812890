"""Record who erased a session, and keep overrides' reasons where erasure reaches them."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    _record_who_erased()
    _move_reasons_out_of_the_log()


def _record_who_erased() -> None:
    op.add_column(
        "sessions",
        sa.Column("erased_by_researcher", sa.Boolean(), server_default="false", nullable=False),
    )
    # An erasure and its entry were made in one transaction, so they have the same time.
    op.execute(
        """
        UPDATE sessions SET erased_by_researcher = true
        FROM audit_log
        WHERE audit_log.action = 'erasure'
            AND audit_log.at = sessions.erased_at
            AND audit_log.detail = 'Erased the data of ' || sessions.participant || '.'
        """
    )


def _move_reasons_out_of_the_log() -> None:
    op.create_table(
        "overrides",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), primary_key=True),
        sa.Column("session_id", sa.BigInteger(), sa.ForeignKey("sessions.id"), nullable=False),
        sa.Column("included", sa.Boolean()),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False),
    )
    op.create_index("overrides_session_id_idx", "overrides", ["session_id"])
    # An entry reads "DEED: REASON", and both an identifier and a reason may hold a colon.
    op.execute(
        """
        WITH entries AS (
            SELECT DISTINCT ON (log.id)
                log.id, log.at, sessions.id AS session_id, sessions.erased_at,
                deeds.included, deeds.deed, substr(log.detail, length(deeds.deed) + 3) AS reason
            FROM audit_log AS log
            JOIN studies ON studies.slug = log.study
            JOIN sessions ON sessions.study_id = studies.id
            CROSS JOIN LATERAL (VALUES
                (true, 'Included ' || sessions.participant),
                (false, 'Excluded ' || sessions.participant),
                (NULL, 'Left ' || sessions.participant || ' to the design''s rule')
            ) AS deeds (included, deed)
            WHERE log.action = 'override' AND starts_with(log.detail, deeds.deed || ': ')
            ORDER BY log.id, length(deeds.deed) DESC
        ), moved AS (
            INSERT INTO overrides (session_id, included, reason, at)
            SELECT session_id, included, reason, at FROM entries
            WHERE erased_at IS NULL ORDER BY id
        )
        UPDATE audit_log
        SET detail = coalesce(
            (SELECT deed FROM entries WHERE entries.id = audit_log.id),
            -- The session has been deleted.
            split_part(detail, ': ', 1)
        ) || '.'
        WHERE action = 'override'
        """
    )
