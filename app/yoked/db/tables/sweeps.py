"""Sweeps and plans. What is left to do follows from these rows, so a lost job costs only time."""

from sqlalchemy import JSON, Column, ForeignKey, Index, Integer, LargeBinary, Table, Text, text

from yoked.db.tables.base import id_column, metadata, optional_time, reference, stamp

OF_DESIGNS = "designs"

sweeps = Table(
    "sweeps",
    metadata,
    id_column(),
    reference("study_id", "studies"),
    # The newest version of the design that is swept.
    reference("version_id", "study_versions"),
    # That of the sessions whose twins are swept, or else `OF_DESIGNS`, which has no twin.
    Column("kind", Text, nullable=False),
    Column("twin", Text, nullable=False),
    # The values of every setting, those that are not varied too.
    Column("grid", JSON, nullable=False),
    Column("engine_version", Integer, nullable=False),
    # The whole grid, and the digest of its twin. A sweep from format 1 has neither.
    Column("definition", JSON(none_as_null=True)),
    Column("digest", Text),
    Column("started_by", Text, nullable=False),
    stamp("started_at"),
    # Cancelled, or given up if there is an error.
    optional_time("stopped_at"),
    Column("error", Text),
    Index(None, "study_id"),
)

# A run of the grid's points, on one session's trials.
sweep_parts = Table(
    "sweep_parts",
    metadata,
    reference("sweep_id", "sweeps", primary_key=True),
    Column("first_point", Integer, primary_key=True),
    reference("session_id", "sessions", primary_key=True),
    Column("points", Integer, nullable=False),
    # Little-endian float32: for each point, 1 if its twin diverged, and then the measures.
    Column("results", LargeBinary),
    Index(None, "session_id"),
    Index(
        "sweep_parts_undone_idx",
        "sweep_id",
        "first_point",
        "session_id",
        postgresql_where=text("results IS NULL"),
    ),
)

# In a sweep of designs: one simulated person of each model, on one design.
sweep_steps = Table(
    "sweep_steps",
    metadata,
    reference("sweep_id", "sweeps", primary_key=True),
    Column("person", Integer, primary_key=True),
    Column("design", Integer, primary_key=True),
    # The person in a pilot study whose fitted parameters the models take, if there is one.
    Column("session_id", ForeignKey("sessions.id")),
    Column("results", JSON(none_as_null=True)),
    Index(None, "session_id"),
    Index(
        "sweep_steps_undone_idx",
        "sweep_id",
        "person",
        "design",
        postgresql_where=text("results IS NULL"),
    ),
)

# Plans hold simulations of a design, and nothing about any session.
plans = Table(
    "plans",
    metadata,
    reference("study_id", "studies", primary_key=True),
    reference("version_id", "study_versions"),
    # Of the design and the twins.
    Column("digest", Text, nullable=False, server_default=""),
    Column("steps", Integer, nullable=False),
    # One for each step that is done.
    Column("results", JSON, nullable=False),
    Column("steps_done", Integer, nullable=False),
    Column("error", Text),
)
