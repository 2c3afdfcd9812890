"""Dealings with recruiters. Rows name sessions, never the recruiter's own identifiers."""

from sqlalchemy import Boolean, Column, Integer, Numeric, Table, Text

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
)

# The primary key is what keeps anyone from being paid twice.
payments = Table(
    "payments",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    reference("batch_id", "payment_batches"),
    Column("amount", Numeric(12, 2), nullable=False),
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
    stamp("reconciled_at"),
)

submissions = Table(
    "submissions",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    Column("status", Text, nullable=False),
    Column("has_bonus", Boolean, nullable=False),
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
