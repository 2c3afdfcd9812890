"""Studies, their versions and their files."""

from sqlalchemy import JSON, Boolean, Column, Integer, LargeBinary, Table, Text, UniqueConstraint

from yoked.db.tables.base import id_column, metadata, optional_time, reference, stamp

studies = Table(
    "studies",
    metadata,
    id_column(),
    Column("slug", Text, nullable=False, unique=True),
    Column("status", Text, nullable=False),
    stamp("created_at"),
    optional_time("archived_at"),
    # What the map of an uploaded experiment has found in its trials, and how that survey went.
    Column("reading", Text, nullable=False, server_default=""),
    Column("reading_state", JSON(none_as_null=True)),
)

study_versions = Table(
    "study_versions",
    metadata,
    id_column(),
    reference("study_id", "studies"),
    Column("number", Integer, nullable=False),
    Column("spec", JSON, nullable=False),
    # With every default filled in, so that a new default cannot change a running session.
    Column("settings", JSON, nullable=False),
    # Shared by versions with equal settings, which may be pooled.
    Column("design", Text, nullable=False),
    stamp("created_at"),
    # Null where nobody is on record, as for the pilots that a new server starts with.
    Column("author", Text),
    Column("from_file", Boolean, nullable=False, server_default="false"),
    # By name, the digest of each model and policy that chooses blocks. It is part of the design.
    Column("sources", JSON, nullable=False, server_default="{}"),
    UniqueConstraint("study_id", "number"),
)

study_files = Table(
    "study_files",
    metadata,
    reference("study_id", "studies", primary_key=True),
    # The content's SHA-256 in hexadecimal, as a version's `files` has it.
    Column("digest", Text, primary_key=True),
    Column("media_type", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Column("made_from", Text),
)
