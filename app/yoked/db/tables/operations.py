"""What has been done to the installation itself."""

from sqlalchemy import Column, Table, Text

from yoked.db.tables.base import id_column, metadata, stamp

# Payments made after a backup are missing from it, so each restore locks paying.
restores = Table("restores", metadata, id_column(), stamp("restored_at"))

# When a worker process of each role last showed that it is running.
heartbeats = Table("heartbeats", metadata, Column("role", Text, primary_key=True), stamp("beat_at"))
