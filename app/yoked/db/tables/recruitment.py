"""Dealings with recruiters. Rows name sessions, never the recruiter's own identifiers."""

from sqlalchemy import Column, Double, Integer, LargeBinary, Numeric, Table, Text

from yoked.db.tables.base import id_column, metadata, optional_time, reference, stamp

payment_batches = Table(
    "payment_batches",
    metadata,
    id_column(),
    reference("study_id", "studies"),
    Column("method", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("people", Integer, nullable=False),
    Column("total", Numeric(12, 2), nullable=False),
    Column("remote_id", Text),
    Column("note", Text, nullable=False, server_default=""),
    stamp("created_at"),
    stamp("changed_at"),
)

# The primary key is what keeps anyone from being paid twice.
payments = Table(
    "payments",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    reference("batch_id", "payment_batches"),
    Column("amount", Numeric(12, 2), nullable=False),
)

# What a researcher has said of someone's pay after a crash. A row that is taken back stays, blank,
# so that a restore can tell that from a loss.
time_payments = Table(
    "time_payments",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    # The lost time that has been paid for. Null unless they are marked as paid.
    Column("paid_ms", Double),
    # How the bonuses that Prolific shows are split.
    Column("bonus_for_time", Numeric(12, 2), nullable=False, server_default="0"),
    Column("bonus_for_points", Numeric(12, 2), nullable=False, server_default="0"),
)

# When someone last checked a study's payments against the recruiter, after a restore.
payment_checks = Table(
    "payment_checks",
    metadata,
    reference("study_id", "studies", primary_key=True),
    stamp("checked_at"),
)

# What Prolific said at the last reconciliation.
reconciliations = Table(
    "reconciliations",
    metadata,
    reference("study_id", "studies", primary_key=True),
    Column("claims_without_session", Integer, nullable=False),
    Column("waiting_without_session", Integer, nullable=False, server_default="0"),
    optional_time("waiting_since"),
    Column("currency", Text),
    Column("reward", Numeric(12, 2)),
    Column("places", Integer),
    Column("study_status", Text),
    stamp("reconciled_at"),
)

submissions = Table(
    "submissions",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    Column("status", Text, nullable=False),
    Column("prolific_study_id", Text),
    # All that Prolific shows as paid. Null if it has not said.
    Column("bonus", Numeric(12, 2)),
)

prolific_requests = Table(
    "prolific_requests",
    metadata,
    reference("study_id", "studies", primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    stamp("asked_at"),
)

sona_credits = Table(
    "sona_credits",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    Column("attempts", Integer, nullable=False),
    Column("error", Text),
    stamp("tried_at"),
    optional_time("granted_at"),
)
