"""Each adaptive block: its alternatives, and then the policy's choice among them.

The trials say which alternative was played.
"""

from sqlalchemy import JSON, Column, Double, Integer, Table, Text

from yoked.db.tables.base import metadata, optional_time, reference

choices = Table(
    "choices",
    metadata,
    reference("session_id", "sessions", primary_key=True),
    Column("first_trial", Integer, primary_key=True),
    # The choice is due once this many trials are stored.
    Column("due_after", Integer, nullable=False),
    # At first only the fixed block. The worker adds the others, and fills in the rest, once.
    Column("alternatives", JSON, nullable=False),
    optional_time("made_at"),
    Column("trials_seen", Integer),
    Column("chosen", Integer),
    Column("scores", JSON(none_as_null=True)),
    Column("beliefs", JSON(none_as_null=True)),
    Column("took_ms", Double),
    Column("error", Text),
)
