"""What participants did. None of it can be rebuilt.

JSON columns are `json`, not `jsonb`: they keep NUL characters, and are read without conversion.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    Label,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    case,
    func,
    literal_column,
)

from yoked.db.tables.base import id_column, metadata, optional_time, reference, stamp

sessions = Table(
    "sessions",
    metadata,
    id_column(),
    # Unlike `id`, never given out again after a restore.
    Column("uid", Uuid, nullable=False, unique=True, server_default=func.gen_random_uuid()),
    reference("study_id", "studies"),
    reference("version_id", "study_versions"),
    Column("participant", Text, nullable=False),
    # Only a researcher's mark changes it, between `real` and `test`.
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("imported", Boolean, nullable=False, server_default="false"),
    Column("shortened", Boolean, nullable=False, server_default="false"),
    # An experimenter started it. This outlasts the removal of its subject code.
    Column("in_lab", Boolean, nullable=False, server_default="false"),
    Column("screen_out_reason", Text),
    Column("condition", Text),
    # Its levels of the study's factors. They are drawn at consent, as instructions may differ.
    Column("arm", Text),
    Column("seed", BigInteger),
    Column("device", JSON(none_as_null=True)),
    Column("runs", Integer, nullable=False, server_default="0"),
    # The page load that last began an uploaded experiment. No earlier one's trials are taken.
    Column("begun_run", Integer, nullable=False, server_default="0"),
    Column("check_attempts", Integer, nullable=False, server_default="0"),
    Column("wrong_checks", JSON(none_as_null=True)),
    Column("trials_stored", Integer, nullable=False, server_default="0"),
    # The highest index stored, plus one. It exceeds `trials_stored` only across a gap.
    Column("trials_reached", Integer, nullable=False, server_default="0"),
    Column("points", Integer, nullable=False, server_default="0"),
    Column("done_twice", Boolean, nullable=False, server_default="false"),
    Column("override_included", Boolean),
    Column("override_reason", Text),
    optional_time("consented_at"),
    stamp("last_seen_at"),
    optional_time("finished_at"),
    # The visit that they are in or, while waiting, the one that they have done.
    Column("visit", Integer, nullable=False, server_default="1"),
    # From then on they are owed pay, though they may never finish.
    optional_time("first_visit_ended_at"),
    # The latest wait, and its window for coming back. `opens_at` is cleared once they have.
    optional_time("wait_began_at"),
    optional_time("opens_at"),
    optional_time("closes_at"),
    optional_time("erased_at"),
    # Every erased session has the status `withdrawn`, which is what its browser is told.
    Column("erased_by_researcher", Boolean, nullable=False, server_default="false"),
    # Erasure deletes the events that tell of a crash, and they are still owed for their time.
    Column("crashed_when_erased", Boolean, nullable=False, server_default="false"),
    Column("lost_ms_when_erased", Double),
    # For someone who is yoked, the slug of their donor's study. It outlasts the donor's erasure.
    Column("donor_study", Text),
    # The donor's `participant`. By name and not by id, so that an export and an import keep it.
    Column("yoked_to", Text),
    UniqueConstraint("study_id", "participant"),
    Index(None, "donor_study", "yoked_to"),
)

CELL: Label[str | None] = case(
    (sessions.c.arm.is_(None), sessions.c.condition),
    else_=sessions.c.condition + literal_column("'/'", Text) + sessions.c.arm,
).label("cell")
"""As `cell_name` gives it, and null until the session has a condition."""

# Apart from `sessions`, whose row is rewritten with every trial.
schedules = Table(
    "schedules",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    Column("steps", JSON, nullable=False),
)

questionnaires = Table(
    "questionnaires",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    Column("answers", JSON, nullable=False),
)

# Every override, with its reason. That is free text, so it is kept where erasure reaches it.
overrides = Table(
    "overrides",
    metadata,
    id_column(),
    reference("session_id", "sessions"),
    Column("included", Boolean),
    Column("reason", Text, nullable=False),
    stamp("at"),
    Index(None, "session_id"),
)

# One for each browser, so that the first can still deliver after a second takes over.
session_tokens = Table(
    "session_tokens",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    reference("session_id", "sessions"),
)

trials = Table(
    "trials",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    Column("trial_index", Integer, primary_key=True),
    # The task's trial model, on one line and without its nulls.
    Column("data", JSON, nullable=False),
    stamp("received_at"),
)

set_aside = Table(
    "set_aside",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("trial_index", Integer),
    Column("reason", Text, nullable=False),
    Column("problem", Text, nullable=False),
    Column("payload", Text, nullable=False),
    stamp("received_at"),
)

events = Table(
    "events",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    Column("run", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("at_ms", Double, nullable=False),
    Column("trial_index", Integer),
    Column("value", Double),
    Column("detail", Text),
    stamp("received_at"),
)

recruiter_identities = Table(
    "recruiter_identities",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    reference("study_id", "studies"),
    Column("recruiter", Text, nullable=False),
    Column("person_id", Text, nullable=False),
    Column("submission_id", Text),
    Column("project_id", Text),
    Index(None, "recruiter", "person_id", "study_id", unique=True),
)
