"""Predictions that were frozen before anyone took part. Rows are only ever added."""

from sqlalchemy import JSON, Column, Integer, LargeBinary, Table, Text

from yoked.db.tables.base import metadata, reference

frozen_predictions = Table(
    "frozen_predictions",
    metadata,
    reference("study_id", "studies", primary_key=True),
    Column("number", Integer, primary_key=True),
    reference("version_id", "study_versions"),
    # What results are scored by. The file holds the same, and the models' source.
    Column("record", JSON, nullable=False),
    Column("name", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("file", LargeBinary, nullable=False),
)
