"""Measures, twins and fits. All of it can be deleted, and is then rebuilt from the trials."""

from sqlalchemy import (
    ARRAY,
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    text,
)

from yoked.db.tables.base import id_column, metadata, optional_time, reference, stamp

assessments = Table(
    "assessments",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    Column("trials_seen", Integer, nullable=False),
    # Made after the session finished, so that the exclusion is settled.
    Column("final", Boolean, nullable=False),
    Column("engine_version", Integer, nullable=False),
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("error", Text),
    Column("exclusion_reason", Text),
    Column("flags", JSON, nullable=False),
    Column("measures", JSON, nullable=False),
    Column("detail", JSON, nullable=False),
    stamp("summarised_at"),
)

twins = Table(
    "twins",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    Column("key", Text, primary_key=True),
    Column("trials_seen", Integer, nullable=False),
    # Of its model's source and its settings.
    Column("digest", Text, nullable=False, server_default=""),
    Column("seconds_per_trial", Double),
    Column("diverged", Boolean, nullable=False),
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("error", Text),
    Column("answer_columns", ARRAY(Text), nullable=False),
    # Little-endian float64: a row for each answer column, with a value for each trial.
    Column("answers", LargeBinary, nullable=False),
    # The same for the last few of `trials_seen`, so that each trial does not rewrite all the rest.
    Column("later_answers", LargeBinary, nullable=False, server_default=""),
    Column("measures", JSON(none_as_null=True)),
    Column("detail", JSON(none_as_null=True)),
    optional_time("summarised_at"),
    stamp("trained_at"),
)

# Sessions to look at next. Rows are only added and deleted, and have no foreign key, so a worker
# that holds some can never make a participant's upload wait.
due = Table(
    "due",
    metadata,
    id_column(),
    Column("lane", Text, nullable=False),
    Column("session_id", BigInteger, nullable=False),
    # In the lane of a lab's live twins, which one.
    Column("twin", Text),
    stamp("marked_at"),
    Index(None, "lane", "id"),
)

# Models fitted to sessions. A row is made when someone asks for it, and is `wanted` until done.
fits = Table(
    "fits",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    # `fit`; `recovery`, for a simulation of one model; or `live`, for the evidence so far.
    Column("stage", Text, primary_key=True),
    # In `fit` and `live`, the models that come with Yoked share the row whose model is empty.
    Column("model", Text, primary_key=True),
    Column("wanted", Boolean, nullable=False),
    # Someone has opened the session's page, so its next answer is predicted too.
    Column("watched", Boolean, nullable=False, server_default="false"),
    Column("digest", Text, nullable=False),
    Column("trials_seen", Integer, nullable=False, server_default="0"),
    Column("result", JSON(none_as_null=True)),
    # Little-endian float32: `ModelFit.trials` for each fit of the result that has any.
    Column("trials", LargeBinary),
    stamp("made_at"),
    Index(None, "stage", postgresql_where=text("wanted")),
)
