"""What has been done to the installation itself."""

from sqlalchemy import Table

from yoked.db.tables.base import id_column, metadata, stamp

# Payments made after a backup are missing from it, so each restore locks paying.
restores = Table("restores", metadata, id_column(), stamp("restored_at"))
