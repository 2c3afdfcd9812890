"""The lab's accounts, and what they did. Secrets are stored only as digests; no IP address is."""

from sqlalchemy import Boolean, Column, ForeignKey, LargeBinary, Table, Text

from yoked.db.tables.base import id_column, metadata, optional_time, reference, stamp

accounts = Table(
    "accounts",
    metadata,
    id_column(),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    # Null until the person has followed their invitation.
    Column("password_hash", Text),
    Column("disabled", Boolean, nullable=False, server_default="false"),
    stamp("created_at"),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    id_column(),
    reference("account_id", "accounts"),
    Column("digest", LargeBinary, nullable=False, unique=True),
    stamp("created_at"),
    stamp("last_used_at"),
)

api_tokens = Table(
    "api_tokens",
    metadata,
    id_column(),
    reference("account_id", "accounts"),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("label", Text, nullable=False),
    Column("role", Text, nullable=False),
    stamp("created_at"),
    optional_time("last_used_at"),
)

invitations = Table(
    "invitations",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    # Null for a link that creates the first account.
    Column("account_id", ForeignKey("accounts.id")),
    stamp("created_at"),
)

failed_sign_ins = Table(
    "failed_sign_ins",
    metadata,
    id_column(),
    Column("source", LargeBinary, nullable=False, index=True),
    stamp("failed_at"),
)

audit_log = Table(
    "audit_log",
    metadata,
    id_column(),
    stamp("at"),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("study", Text),
    Column("detail", Text, nullable=False),
)
